//! A TypeScript project under `.ci/frontend/generated`, whose packages `.ci/frontend/run` installs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::Export;

pub struct Project {
    pub folder: PathBuf,
    cases: Vec<Value>,
}

/// What the frontend made of one value.
#[derive(Debug, Deserialize)]
pub struct Verdict {
    pub valid: bool,
    #[serde(default)]
    pub value: Value,
    #[serde(default)]
    pub issues: Vec<Value>,
    /// Ajv's verdict on the exported JSON Schema, if it was asked.
    pub ajv: Option<bool>,
}

impl Project {
    /// An empty project with the folder of `export` in `contracts`. `options` are added to `strict`.
    pub fn new(name: &str, export: &Export, options: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.ci/frontend/generated").join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        export.write(folder.join("contracts")).unwrap();
        let project = Self { folder, cases: Vec::new() };
        let compiler = json!({ "rootDir": "../..", "outDir": "out", "noEmit": false });
        let config = json!({ "extends": format!("../../{options}"), "compilerOptions": compiler, "include": [".", "../../verdicts.ts"] });
        project.write("tsconfig.json", &config.to_string());
        project
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.join(file), text).unwrap();
    }

    /// Asks for verdicts on `values`: from `{name}Schema` in `module`, and from Ajv on `json_schema`.
    pub fn ask(&mut self, module: &str, name: &str, json_schema: Option<Value>, values: &[Value]) {
        let texts: Vec<_> = values.iter().map(Value::to_string).collect();
        self.cases.push(json!({ "module": module, "name": name, "jsonSchema": json_schema, "texts": texts }));
    }

    /// Type-checks everything, and gives the verdicts of each question.
    pub fn verdicts(&self) -> Vec<Vec<Verdict>> {
        self.write("cases.json", &json!(self.cases).to_string());
        self.compile();
        serde_json::from_str(&self.run("node", &["out/verdicts.js", &self.compiled("")])).unwrap()
    }

    /// Type-checks everything, and gives what `script` prints.
    pub fn output(&self, script: &str) -> String {
        self.compile();
        self.run("node", &[&self.compiled(script)])
    }

    fn compile(&self) {
        self.run("node", &["../../node_modules/typescript/bin/tsc"]);
    }

    fn compiled(&self, file: &str) -> String {
        format!("out/generated/{}/{file}", self.folder.file_name().unwrap().display())
    }

    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = Command::new(program).args(arguments).current_dir(&self.folder).output().expect("Node is needed");
        let (out, err) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(
            output.status.success(),
            "{arguments:?} failed in {}:\n{out:.6000}\n{err:.3000}",
            self.folder.display()
        );
        out.into()
    }
}
