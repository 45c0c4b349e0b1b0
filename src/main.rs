fn main() -> std::process::ExitCode {
    crumbfs::run()
}
