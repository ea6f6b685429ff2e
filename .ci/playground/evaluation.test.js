import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const MARKUP = `</style></p><img src=x onerror="document.title='run'"><script>document.title='run'</script>`;
const SCHEMA = { type: "object", properties: { kind: { enum: ["bug", MARKUP] }, [MARKUP]: { type: "string" } } };
const LABELS = [
  { id: 1, prompt: "right", expected: { kind: "bug" } },
  { id: 2, prompt: "right too", expected: { kind: "bug" } },
  { id: MARKUP, prompt: `${MARKUP} ${"long".repeat(200)}`, expected: { kind: "bug", [MARKUP]: "a" } },
];
const ANSWERS = [{ kind: "bug" }, { kind: "bug" }, { kind: MARKUP, [MARKUP]: MARKUP }];

let browser, folder, page;
const requests = [];

describe("the evaluation page", () => {
  before(async () => {
    folder = mkdtempSync(join(tmpdir(), "evaluation-"));
    const write = (name, rows) => writeFileSync(join(folder, name), rows.map((row) => JSON.stringify(row)).join("\n"));
    const results = LABELS.map(({ id }, row) => ({ structured_batch: 1, id, status: "generated", data: ANSWERS[row] }));
    write("schema.json", [SCHEMA]);
    write("labels.jsonl", LABELS);
    write("run.jsonl", results);
    const command = "eval -s schema.json -e labels.jsonl run.jsonl --html page.html";
    execFileSync(process.env.STRUCTURED_BINARY, command.split(" "), { cwd: folder });

    browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
    page = await browser.newPage({ viewport: { width: 380, height: 700 } });
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(pathToFileURL(join(folder, "page.html")).href);
  });

  after(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  it("shows ids, prompts, keys and values as text, and loads nothing else", async () => {
    assert.equal(await page.locator("img, script").count(), 0);
    assert.equal(requests.length, 1);
    assert.ok((await page.locator(".prompt").innerText()).startsWith(MARKUP));
    assert.deepEqual(await page.locator("td.label").allInnerTexts(), ['"bug"', '"a"']);
    assert.deepEqual(await page.locator("td.answer").allInnerTexts(), Array(2).fill(JSON.stringify(MARKUP)));
  });

  it("draws bars and the confusion table in proportion to the counts", async () => {
    const width = async (part) => (await page.locator(`.bar .${part}`).first().boundingBox()).width;
    assert.ok(Math.abs((await width("right")) - 2 * (await width("wrong"))) < 1);
    assert.deepEqual(await page.locator(".hit, .miss").allInnerTexts(), ["1", "2"]);
  });

  it("fits a phone's screen", async () => {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
  });
});
