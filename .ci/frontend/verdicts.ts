// Prints the frontend's verdict on each value in ./cases.json. The argument is the folder of compiled exports.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";

interface Case {
  module: string;
  name: string;
  jsonSchema: object | null;
  texts: string[];
}

const load = (file: string) => import(pathToFileURL(resolve(process.argv[2] ?? "", file)).href);
const { check } = await load("contracts/check.js");
const ajv = formats.default(new Ajv2020());

const cases: Case[] = JSON.parse(readFileSync("cases.json", "utf8"));
const verdicts: object[][] = [];
for (const { module, name, jsonSchema, texts } of cases) {
  const schema: unknown = (await load(module))[`${name}Schema`];
  const validate = jsonSchema && ajv.compile(jsonSchema);
  verdicts.push(texts.map((text) => ({ ...check(schema, JSON.parse(text)), ajv: validate?.(JSON.parse(text)) })));
}
console.log(JSON.stringify(verdicts));
