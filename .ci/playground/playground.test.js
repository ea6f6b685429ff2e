import assert from "node:assert/strict";
import { join } from "node:path";
import { after, afterEach, before, beforeEach, describe, it } from "node:test";

import { chromium } from "playwright-core";

import { startGateway, startModel } from "./servers.js";

const CARD = { word: "curious", partOfSpeech: "adjective", definition: "Eager to learn.", example: "A curious cat." };
const TICKET = { summary: "Charged $5 twice this month", category: "billing", priority: "normal", wantsRefund: true };
const COLOURS = JSON.stringify({ colours: ["red", "yellow", "blue"] });
const FOR_EVER = new Promise(() => {});

let browser, model, gateway, page, problems;

const choose = (name) => page.getByRole("button", { name }).click();
const text = (selector) => page.locator(selector).innerText();
const shows = (selector, hasText) => page.locator(selector, { hasText }).waitFor();
const reaches = (state) => page.locator(`#result[data-state="${state}"]`).waitFor();
const shownValue = async () => JSON.parse(await text("#value"));
const focused = () => page.evaluate(() => document.activeElement.id || document.activeElement.textContent);

async function run(replies, state) {
  model.replies = replies.map((reply) => (reply.constructor === Object ? JSON.stringify(reply) : reply));
  await choose("Run");
  await reaches(state);
}

async function picture(name) {
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
}

describe("the playground", () => {
  before(async () => {
    model = await startModel();
    gateway = await startGateway(model);
    browser = await chromium.launch({
      executablePath: process.env.CHROMIUM,
      args: ["--disable-gpu", "--disable-quic"],
    });
  });

  after(async () => {
    gateway?.stop();
    await browser?.close();
  });

  beforeEach(async () => {
    [problems, model.requests] = [[], []];
    page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
    page.on("pageerror", (error) => problems.push(error.message));
    // Breaches of the content security policy come here. So do the error statuses that tests ask for.
    page.on("console", (message) => /status of 40[01]/.test(message.text()) || problems.push(message.text()));
    page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || problems.push(request.url()));
    await page.goto(gateway.url);
    await page.locator("#dialect option").first().waitFor({ state: "attached" });
  });

  afterEach(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });

  it("fills in the word card as it arrives, and marks it unchecked until the end", async () => {
    let release;
    const [start, rest] = JSON.stringify(CARD).split(" learn");
    await run([[start.slice(0, -3), " to", new Promise((resolve) => (release = resolve)), " learn" + rest]], "running");
    await shows("#value", '"Eager to"');
    assert.match(await text("#caption"), /not yet checked/);
    release();
    await reaches("valid");
    assert.deepEqual(await shownValue(), CARD);
    assert.match(await text("#verdict"), /1 attempt, 10 tokens in, 5 out/);
  });

  it("drafts the support ticket", async () => {
    await choose("Support ticket");
    await run([{ ...TICKET, priority: "soon" }, TICKET], "valid");
    assert.deepEqual(await shownValue(), TICKET);
    assert.match(JSON.stringify(model.requests[0].body.messages), /charged \$5 twice/);
    await picture("ticket");
  });

  it("shows the raw text, the issue and the tokens of a person whose age is no integer", async () => {
    await choose("Person");
    await run(['{"name":"Maria","age":"34"}', '{"name":"Maria","age":34}'], "valid");
    assert.deepEqual(await shownValue(), { name: "Maria", age: 34 });
    const [first, second] = await page.locator("#report li").allInnerTexts();
    assert.match(first, /invalid.*10 tokens in, 5 out.*"age":"34".*age\s+invalid_type/s);
    assert.match(second, /accepted.*10 tokens in, 5 out/s);
  });

  it("ends the deliberate failure degraded after 3 attempts, or in a 422 without the fallback", async () => {
    await choose("Deliberate failure");
    await run([COLOURS, COLOURS, COLOURS], "degraded");
    assert.match(await text("#verdict"), /Degraded after 3 attempts/);
    assert.match(await text("#caption"), /Your fallback/);
    assert.deepEqual([await shownValue(), model.requests.length], [{ colours: ["grey"] }, 3]);
    await picture("degraded");

    await page.getByLabel("Fallback").fill("");
    await page.getByRole("spinbutton", { name: "Attempts" }).fill("2");
    await run([COLOURS, COLOURS], "failed");
    assert.match(await text("#verdict"), /422 invalid/);
    assert.deepEqual([await page.locator("#value").isVisible(), model.requests.length], [false, 5]);
    await picture("failed");
  });

  it("shows markup in a reply as text", async () => {
    const markup = "</pre><script>document.title='ran'</script><img src=x onerror=document.title='ran'>";
    await run([{ [markup]: 1 }, markup, { ...CARD, definition: markup }], "valid");
    assert.equal((await shownValue()).definition, markup);
    assert.equal(await text("#report li:nth-child(2) pre"), markup);
    assert.ok((await text("#report li:nth-child(1) table")).includes(markup));
    assert.deepEqual(
      [await page.locator("main :is(script, img)").count(), await page.title()],
      [0, "structured playground"],
    );
    await picture("markup");

    // The policy would hold even if the page's own code slipped.
    await assert.rejects(
      page.evaluate(() => (document.body.innerHTML = "<b>")),
      /TrustedHTML/,
    );
    problems = problems.filter((problem) => !problem.includes("TrustedHTML"));
  });

  it("keeps large integers and any key as they are", async () => {
    const properties = '{"__proto__":{"type":"object","properties":{"id":{"enum":[9007199254740993,1]}}}}';
    await page.getByLabel("JSON Schema").fill(`\ufeff{"type":"object","properties":${properties}}`);
    await run([['{"__proto__":{', '"id":9007199254740993}', FOR_EVER]], "running");
    await shows("#value", /"__proto__": \{\s+"id": 9007199254740993/);
  });

  it("stops a call, and the model's request with it", async () => {
    await run([['{"word":"cur', FOR_EVER]], "running");
    await shows("#value", "cur");
    await choose("Stop");
    await model.requests[0].closed;
    assert.match(await text("#verdict"), /Stopped/);
    await run([CARD], "valid");
  });

  it("shows each dialect's wire schema and the exports of the schema as it is typed", async () => {
    await page.getByLabel("JSON Schema").fill('{"title":"Tags","type":"array","items":{"type":"string"},"maxItems":3}');
    await page.getByRole("tab", { name: "Wire schema" }).click();
    await shows("#constraints", "maxItems: 3");
    assert.equal(JSON.parse(await text("#wire-schema")).type, "object");
    await picture("wire");
    await page.getByLabel("Dialect").selectOption("json-schema");
    assert.equal(JSON.parse(await text("#wire-schema")).type, "array");
    await page.getByRole("tab", { name: "TypeScript" }).click();
    assert.match(await text("#typescript"), /export type Tags/);
    await page.getByRole("tab", { name: "Zod" }).click();
    assert.match(await text("#zod"), /export const TagsSchema/);
    await picture("zod");
  });

  it("says what is wrong with a schema or a fallback, and asks no model", async () => {
    await page.getByLabel("Fallback").fill("{oops");
    await run([], "failed");
    assert.match(await text("#verdict"), /The fallback is not JSON/);
    await page.getByLabel("Fallback").fill("");
    await page.getByLabel("JSON Schema").fill('{"type":"nope"}');
    await shows("#schema-problem", "cannot be used");
    await run([], "failed");
    assert.match(await text("#verdict"), /400 contract/);
    assert.equal(model.requests.length, 0);
  });

  it("works by keyboard alone", async () => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    model.replies = [[FOR_EVER], JSON.stringify(TICKET)];
    await press("Tab", "Tab", "Enter", "Control+Enter");
    while (!model.requests.length) await page.waitForTimeout(20);
    await press("Escape");
    await shows("#verdict", "Stopped");

    const order = [];
    while (order.at(-1) !== "run" && order.length < 10) order.push(await press("Tab").then(focused));
    assert.deepEqual(order.slice(2), ["prompt", "schema", "fallback", "model", "attempts", "run"]);
    await press("Enter");
    await reaches("valid");
    await press("Tab", "ArrowLeft");
    assert.deepEqual([await focused(), await page.locator("#zod").isVisible()], ["zod-tab", true]);
  });

  it("fits a narrow window", async () => {
    await page.setViewportSize({ width: 340, height: 700 });
    await page.emulateMedia({ colorScheme: "dark" });
    await choose("Deliberate failure");
    await run([{ colours: ["x".repeat(200)] }, COLOURS, COLOURS], "degraded");
    assert.ok((await page.locator("#verdict").boundingBox()).y < 700, "the verdict is out of sight");
    await picture("narrow");
    for (const tab of await page.getByRole("tab").all()) {
      await tab.click();
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 340), await tab.innerText());
    }
  });

  it("asks for the token where the gateway has one", async (context) => {
    const guarded = await startGateway(model, { STRUCTURED_GATEWAY_TOKEN: "s3cret" });
    context.after(guarded.stop);
    await page.goto(guarded.url);
    await page.getByLabel("bearer token").fill("wrong");
    await choose("Unlock");
    await shows("#token-problem", "not accepted");
    await picture("token");
    await page.getByLabel("bearer token").fill("s3cret");
    await choose("Unlock");
    await page.locator("#unlock").waitFor({ state: "hidden" });
    await run([CARD], "valid");
  });
});
