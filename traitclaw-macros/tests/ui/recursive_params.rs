use traitclaw::*;

#[derive(Param, serde::Deserialize)]
struct Folder {
    files: Vec<File>,
}

#[derive(Param, serde::Deserialize)]
struct File {
    archive: Option<Folder>,
}

fn main() {}
