"""Loaded by flakedesk into each Python that tests another commit, so that the project's modules are that commit's.

An installed project, editable or not, would otherwise bring in the code of the user's checkout.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location

CHECKOUT = os.environ["FLAKEDESK_CHECKOUT"]
COPY = os.environ["FLAKEDESK_COPY"]
HOMES = [os.path.join(top, below) for top in (os.getcwd(), COPY) for below in ("src", "", "lib")]


def is_within(path, folder):
    return (path + os.sep).startswith(folder + os.sep)


def is_environment(path):
    prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
    is_in_prefix = any(is_within(path, prefix) and not is_within(CHECKOUT, prefix) for prefix in prefixes)
    return is_in_prefix or "site-packages" in path.split(os.sep)


def moved(path):
    """Its place in the copy, or None if it is no part of the checkout's code."""
    path = os.path.realpath(path)
    if is_within(path, CHECKOUT) and not is_within(path, COPY) and not is_environment(path):
        return COPY + path[len(CHECKOUT) :]
    return None


def in_copy(name):
    """The file of a top-level module in any usual layout, because the layout may have changed."""
    files = (os.path.join(home, file) for home in HOMES for file in (os.path.join(name, "__init__.py"), name + ".py"))
    return next((file for file in files if is_within(file, COPY) and os.path.isfile(file)), None)


def is_local_install(name, origin):
    """Whether it was installed from a folder or a file, as by `pip install .`, and not from an index."""
    site = os.path.dirname(origin)
    if os.path.basename(origin) == "__init__.py":
        site = os.path.dirname(site)
    for entry in os.listdir(site) if os.path.isdir(site) else []:
        record = os.path.join(site, entry, "RECORD")
        if os.path.isfile(os.path.join(site, entry, "direct_url.json")) and os.path.isfile(record):
            with open(record, encoding="utf-8") as lines:
                if any(line.startswith((name + "/", name + ".py,")) for line in lines):
                    return True
    return False


class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        others = [other for other in sys.meta_path[sys.meta_path.index(cls) + 1 :] if hasattr(other, "find_spec")]
        spec = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec is None or not spec.has_location:
            return spec
        file = moved(spec.origin)
        if file and os.path.isfile(file):
            return spec_from_file_location(name, file)
        namesake = path is None and in_copy(name)
        if namesake and (file or is_local_install(name, spec.origin)):
            return spec_from_file_location(name, namesake)
        if file:
            raise ModuleNotFoundError(f"No module named {name!r} in this commit, only in the checkout", name=name)
        return spec


def load_the_hidden_sitecustomize():
    here = os.path.dirname(os.path.abspath(__file__))
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if os.path.abspath(entry) != here])
    if spec:
        spec.loader.exec_module(module_from_spec(spec))


sys.path[:] = [moved(entry) or entry for entry in sys.path]
sys.meta_path.insert(0, Finder)
load_the_hidden_sitecustomize()
