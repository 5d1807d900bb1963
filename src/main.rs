fn main() -> std::process::ExitCode {
    flakedesk::cli::main()
}
