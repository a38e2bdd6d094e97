use std::collections::HashMap;
use std::fs;

use candle_core::Device;
use candle_core::quantized::GgmlDType;
use serde_json::json;
use tempfile::TempDir;
use traitclaw_core::{Model, ModelErrorKind};

use super::greet;
use super::tiny::{Tiny, WINDOW, open};
use crate::local::{DEFAULT_MODEL, LocalModel};

async fn refusal(model: LocalModel) -> String {
    let error = model.load().await.unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::Setup);
    error.message
}

/// The expected letters are what llama.cpp wrote from the same GGUF files.
#[tokio::test]
async fn every_family_in_both_formats_agrees_with_llama_cpp() {
    for (family, letters) in [
        ("llama", "cqcgeknensenwroc"),
        ("qwen2", "oooooooooaoooooo"),
        ("qwen3", "jyyynanangyralng"),
    ] {
        let tiny = Tiny { family, ..Tiny::LLAMA };
        let (from_safetensors, folder) = tiny.model();
        let file = folder.path().join("tiny.gguf");
        tiny.save_gguf(&file, GgmlDType::F32);
        for model in [from_safetensors, open(&file)] {
            assert_eq!(greet(&model).await.unwrap().text(), letters);
            assert_eq!(model.info().context_window, Some(WINDOW));
        }
    }
}

#[tokio::test]
async fn quantizing_at_load_equals_a_quantized_file() {
    let tiny = Tiny { family: "qwen2", width: 64, ..Tiny::LLAMA };
    let (from_safetensors, _folder) = tiny.model();
    let folder = TempDir::new().unwrap();
    tiny.save_gguf(&folder.path().join("TINY.GGUF"), GgmlDType::Q8_0);
    assert_eq!(greet(&from_safetensors).await.unwrap(), greet(&open(folder.path())).await.unwrap());
}

#[tokio::test]
async fn shards_a_template_file_and_windows_text_change_nothing() {
    let (model, folder) = Tiny::LLAMA.model();
    let expected = greet(&model).await.unwrap();
    let path = |name: &str| folder.path().join(name);

    let mut index = HashMap::new();
    let tensors = candle_core::safetensors::load(path("model.safetensors"), &Device::Cpu).unwrap();
    for (name, tensor) in tensors {
        let shard = format!("{}.safetensors", index.len());
        tensor.save_safetensors(&name, path(&shard)).unwrap();
        index.insert(name, shard);
    }
    fs::remove_file(path("model.safetensors")).unwrap();
    let save = |name, text: &str| {
        fs::write(path(name), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap()
    };
    save("model.safetensors.index.json", &json!({"weight_map": index}).to_string());
    save("tokenizer_config.json", r#"{"eos_token": {"content": "<|im_end|>"}}"#);
    save("chat_template.jinja", Tiny::LLAMA.template);
    for name in ["config.json", "tokenizer.json"] {
        save(name, &fs::read_to_string(path(name)).unwrap());
    }
    assert_eq!(greet(&open(folder.path())).await.unwrap(), expected);
}

#[tokio::test]
async fn what_cannot_be_loaded_is_named() {
    for name in ["smollm", "./no/such/folder", "missing/model.gguf", "a/../b", "a/b/c"] {
        assert!(refusal(LocalModel::new(name)).await.contains("is not a folder"), "{name}");
    }
    let (model, _folder) = Tiny { family: "gemma", ..Tiny::LLAMA }.model();
    assert!(refusal(model).await.contains("`gemma` family"));

    for file in ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"] {
        let (model, folder) = Tiny::LLAMA.model();
        let path = folder.path().join(file);
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[..whole.len() / 2]).unwrap();
        assert!(refusal(model.clone()).await.contains(file), "{file}");
        assert!(refusal(open(&path)).await.contains("as GGUF"));
        fs::remove_file(&path).unwrap();
        assert!(refusal(model.clone()).await.contains(&format!("found no {file}")));
        fs::write(&path, whole).unwrap();
        model.load().await.unwrap();
    }
}

#[test]
fn no_name_means_the_default_model() {
    for spec in ["local", "local:"] {
        let model = crate::connect(spec, crate::ConnectOptions::new()).unwrap();
        assert_eq!(
            (model.info().name.as_str(), model.info().context_window),
            (DEFAULT_MODEL, Some(8192))
        );
    }
}
