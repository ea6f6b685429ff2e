// A mock model on loopback, and the real binary in front of it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

/** Streams Chat Completions. It takes each reply from `replies`: a text, or a list of texts and promises to wait for. */
export async function startModel() {
  const model = { replies: [], requests: [] };
  const server = createServer(async (request, response) => {
    const closed = new Promise((resolve) => response.on("close", resolve));
    model.requests.push({ body: await json(request), closed });
    const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const piece of [model.replies.shift()].flat()) {
      if (typeof piece === "string") send({ choices: [{ index: 0, delta: { content: piece } }] });
      else await piece;
    }
    const usage = { prompt_tokens: 10, completion_tokens: 5 };
    send({ choices: [{ index: 0, delta: {}, finish_reason: "stop" }], usage });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
}

export async function startGateway(model, variables = {}) {
  const options = ["serve", "--listen", "127.0.0.1:0", "--model", "llamacpp:mock"];
  const child = spawn(process.env.STRUCTURED_BINARY, options, {
    env: { LLAMACPP_BASE_URL: model.url, ...variables },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const [greeting] = await once(createInterface(child.stderr), "line");
  return { url: greeting.slice(greeting.indexOf("http://")), stop: () => child.kill("SIGKILL") };
}
