use lopdf::{Document, Stream, dictionary};

use crate::harness::{Project, file};

/// A PDF with a page for each content, and a form `/X` with the content `form`.
pub(crate) fn pdf(pages: &[&str], form: &str) -> Vec<u8> {
    let mut document = Document::with_version("1.5");
    let tree = document.new_object_id();
    let font = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Courier", "Encoding" => "WinAnsiEncoding"};
    let form = document.add_object(Stream::new(dictionary! {"Subtype" => "Form"}, form.into()));
    let resources =
        dictionary! {"Font" => dictionary! {"F" => font}, "XObject" => dictionary! {"X" => form}};
    let resources = document.add_object(resources);
    let mut page = |content: &&str| {
        let content = document.add_object(Stream::new(dictionary! {}, (*content).into()));
        document
            .add_object(dictionary! {"Type" => "Page", "Parent" => tree, "Contents" => content})
            .into()
    };
    let kids: Vec<lopdf::Object> = pages.iter().map(&mut page).collect();
    let pages = dictionary! {"Type" => "Pages", "Count" => kids.len() as i64, "Kids" => kids, "Resources" => resources};
    document.objects.insert(tree, pages.into());
    let catalog = document.add_object(dictionary! {"Type" => "Catalog", "Pages" => tree});
    document.trailer.set("Root", catalog);
    document.compress();
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

#[tokio::test]
async fn text_keeps_its_lines_words_and_pages() {
    let project = Project::new(&[]);
    let first = "BT /F 9 Tf 0 90 Td [(Hi) -20 (gh) -300 (tide)] TJ 0 -9 Td (caf\\351) Tj ET";
    project.put("a.pdf", pdf(&[first, "/X Do"], "BT /F 9 Tf (in a form) Tj ET"));
    let text = project.read("a.pdf").await;
    let lines: Vec<_> = text.lines().map(|line| &line[7..]).collect();
    assert_eq!(lines, ["--- page 1 ---", "High tide", "café", "--- page 2 ---", "in a form"]);
}

#[tokio::test]
async fn what_is_not_read_is_marked() {
    let project = Project::new(&[]);
    project.put("a.pdf", pdf(&["/X Do BT /F 9 Tf (after) Tj ET", ""], "/X Do"));
    let text = project.read("a.pdf").await;
    let (first, second) = text.split_once("page 2").unwrap();
    assert!(first.contains("after") && first.contains("nested more than 8"), "{text}");
    assert!(second.contains("has no text") && !second.contains("nested"), "{text}");
}

#[tokio::test]
async fn a_filled_field_is_read() {
    let mut document = Document::load_mem(&pdf(&["BT /F 9 Tf (Name:) Tj ET"], "")).unwrap();
    let value = Stream::new(dictionary! {"Subtype" => "Form"}, "BT /F 9 Tf (Ann) Tj ET".into());
    let looks = dictionary! {"N" => document.add_object(value)};
    let field = document.add_object(dictionary! {"Subtype" => "Widget", "AP" => looks});
    let page = document.page_iter().next().unwrap();
    document.get_dictionary_mut(page).unwrap().set("Annots", vec![field.into()]);
    let project = Project::new(&[]);
    document.save(project.path("a.pdf")).unwrap();
    assert!(project.read("a.pdf").await.contains("Ann"));
}

#[tokio::test]
async fn a_broken_or_endless_pdf_is_an_error() {
    let project = Project::new(&[]);
    let nested =
        format!("%PDF-1.4\n1 0 obj\n{}\nendobj\ntrailer <</Root 1 0 R>>", "[".repeat(200_000));
    for (bytes, word) in [
        (b"%PDF-1.4\nnothing".to_vec(), "cannot be read"),
        (nested.into(), "The PDF"),
        (pdf(&["/X Do"], "/X Do"), "nested more than 8"),
        (pdf(&[""], ""), "no text"),
        (pdf(&["/X Do"], &"/X Do ".repeat(50)), "too complex"),
        (pdf(&[&" ".repeat(9 << 20)], ""), "cannot be read"),
    ] {
        project.put("a.pdf", bytes);
        project.fails("Read", file("a.pdf"), word).await;
    }
}

#[tokio::test]
async fn no_damage_crashes_the_reader() {
    let (project, whole) = (Project::new(&[]), pdf(&["BT /F 9 Tf (tide) Tj ET"], ""));
    for at in (8..whole.len()).step_by(13) {
        let mut changed = whole.clone();
        changed[at] = b'9';
        for bytes in [&whole[..at], &changed] {
            project.put("a.pdf", bytes);
            let result = project.call("Read", file("a.pdf")).await;
            assert!(
                !result.is_error() || result.text().starts_with("The PDF"),
                "{}",
                result.text()
            );
        }
    }
}
