//! The commits to search, and which of them contain which.

/// Commits are known by their places, and a parent comes before its children.
#[derive(Clone, Debug, Default)]
pub struct Range {
    /// `contents[a][b]` says whether commit `a` is `b` or descends from it. Each row ends at its own commit.
    contents: Vec<Vec<bool>>,
    /// The commits before this place are the good one and some of its ancestors.
    first_suspect: usize,
}

impl Range {
    /// `parents` has each commit's parents. The last commit is the bad one.
    pub fn new(parents: &[Vec<usize>], first_suspect: usize) -> Self {
        let mut contents: Vec<Vec<bool>> = Vec::new();
        for (commit, parents) in parents.iter().enumerate() {
            let mut row = vec![false; commit];
            for of_parent in parents.iter().filter_map(|&parent| contents.get(parent)) {
                row.iter_mut().zip(of_parent).for_each(|(has, parent_has)| *has |= parent_has);
            }
            row.push(true);
            contents.push(row);
        }
        Self { contents, first_suspect }
    }

    /// Makes a range with no merge: a good commit in place 0, and this many commits after it.
    pub fn straight(suspects: usize) -> Self {
        let parents = (0..=suspects).map(|commit| Vec::from_iter(commit.checked_sub(1)));
        Self::new(&Vec::from_iter(parents), 1)
    }

    pub fn commits(&self) -> std::ops::Range<usize> {
        0..self.contents.len()
    }

    /// The commits that may be named as the cause.
    pub fn suspects(&self) -> std::ops::Range<usize> {
        self.first_suspect..self.contents.len()
    }

    pub fn bad(&self) -> usize {
        self.contents.len().saturating_sub(1)
    }

    /// Whether `commit` is `other` or descends from it.
    pub fn contains(&self, commit: usize, other: usize) -> bool {
        self.contents[commit].get(other) == Some(&true)
    }

    pub(super) fn contents(&self, commit: usize) -> &[bool] {
        &self.contents[commit]
    }
}
