use serde_json::{Value, json};

use crate::harness::{Project, file};

const NOTEBOOK: &str = r##"{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "intro",
   "metadata": {},
   "source": [
    "# Tid\u00e9s"
   ]
  },
  {
   "cell_type": "code",
   "execution_count": 3,
   "id": "plot",
   "metadata": {
    "scale": 1.50
   },
   "outputs": [
    {"output_type": "stream", "name": "stdout", "text": ["high\n", "low\n"]},
    {"output_type": "display_data", "metadata": {}, "data": {"image/png": "iVBORw0KGgo=\n"}},
    {"output_type": "error", "ename": "KeyError", "evalue": "x", "traceback": ["\u001b[0;31mline 1\u001b[0m"]}
   ],
   "source": "plot()"
  }
 ],
 "metadata": {},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

async fn after(notebook: &str, changes: &[Value]) -> Project {
    let project = Project::new(&[("a.ipynb", notebook)]);
    project.read("a.ipynb").await;
    for mut change in changes.iter().cloned() {
        change["notebook_path"] = "a.ipynb".into();
        project.ok("NotebookEdit", change).await;
    }
    project
}

fn every_kind_of_change() -> [Value; 5] {
    [
        json!({"cell_id": "cell-1", "new_source": "text", "cell_type": "markdown"}),
        json!({"cell_id": "cell-0", "new_source": "a\nb", "cell_type": "code"}),
        json!({"edit_mode": "insert", "new_source": "first"}),
        json!({"edit_mode": "insert", "new_source": "first", "cell_id": "cell-2", "cell_type": "raw"}),
        json!({"edit_mode": "insert", "new_source": "", "cell_type": "markdown"}),
    ]
}

#[tokio::test]
async fn read_shows_cells_with_their_outputs() {
    let result = Project::new(&[("a.IPYNB", NOTEBOOK)]).call("Read", file("a.IPYNB")).await;
    for part in
        ["markdown cell, id intro", "# Tidés", "plot()", "\tlow\n", "KeyError: x", "\tline 1\n"]
    {
        assert!(result.text().contains(part), "{part}: {}", result.text());
    }
    assert_eq!(result.content[1].as_media().unwrap().base64(), "iVBORw0KGgo=");
}

#[tokio::test]
async fn no_byte_outside_the_cell_changes() {
    for notebook in [NOTEBOOK.into(), format!("\u{feff}{}", NOTEBOOK.replace('\n', "\r\n"))] {
        let project = after(&notebook, &[json!({"cell_id": "intro", "new_source": "New"})]).await;
        assert_eq!(project.text("a.ipynb"), notebook.replace(r"# Tid\u00e9s", "New"));
        let insert = json!({"edit_mode": "insert", "cell_id": "intro", "new_source": "x"});
        let delete = json!({"edit_mode": "delete", "cell_id": "cell-1", "new_source": ""});
        assert_eq!(after(&notebook, &[insert, delete]).await.text("a.ipynb"), notebook);
    }
}

#[tokio::test]
async fn a_cell_has_just_the_fields_of_its_type() {
    let text = after(NOTEBOOK, &every_kind_of_change()).await.text("a.ipynb");
    let cells = &serde_json::from_str::<Value>(&text).unwrap()["cells"];
    let code = json!({"cell_type": "code", "id": "intro", "metadata": {}, "source": ["a\n", "b"], "outputs": [], "execution_count": null});
    let markdown = json!({"cell_type": "markdown", "id": "plot", "metadata": {"scale": 1.5}, "source": ["text"]});
    assert_eq!((&cells[2], &cells[3]), (&code, &markdown));
    assert_ne!(cells[1]["id"], cells[4]["id"]);
}

#[tokio::test]
async fn a_wrong_cell_or_file_is_named() {
    let project = after(NOTEBOOK, &[]).await;
    let change = |path, id| json!({"notebook_path": path, "cell_id": id, "new_source": ""});
    project.fails("NotebookEdit", change("a.ipynb", "cell-2"), r#"["intro", "plot"]"#).await;
    project.fails("NotebookEdit", change("a.ipynb", ""), "Give `cell_id`").await;
    project.put("b.ipynb", "{ broken");
    let text = project.read("b.ipynb").await;
    assert!(text.contains("cannot be shown as a notebook") && text.contains("{ broken"), "{text}");
    project.fails("NotebookEdit", change("b.ipynb", "a"), "not a Jupyter notebook").await;
}

#[tokio::test]
#[ignore = "needs a Python with nbformat in TRAITCLAW_TEST_NBFORMAT_PYTHON"]
async fn the_result_is_valid_for_nbformat() {
    let python = std::env::var("TRAITCLAW_TEST_NBFORMAT_PYTHON").unwrap();
    let before_ids: Vec<_> = NOTEBOOK.lines().filter(|line| !line.contains("\"id\"")).collect();
    for notebook in [NOTEBOOK.into(), before_ids.join("\n").replace("minor\": 5", "minor\": 4")] {
        let project = after(&notebook, &every_kind_of_change()).await;
        let check = "import json, sys, warnings, nbformat; warnings.simplefilter('error', FutureWarning); \
            nbformat.validate(json.load(open(sys.argv[1])))";
        let mut command = std::process::Command::new(&python);
        assert!(
            command.args(["-c", check]).arg(project.path("a.ipynb")).status().unwrap().success()
        );
    }
}
