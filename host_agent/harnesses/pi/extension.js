// Puts every tool call of Pi before the host, and gives Pi the host's instructions, tools and model.
// It talks to the host through input dialogs, which RPC mode turns into requests.

import { readFileSync } from "node:fs";

import { confineChildren } from "../confine.js";

// Commands must not inherit the token, and Pi loads this file again for each new session.
const launch = (globalThis.orcalinkLaunch ??= JSON.parse(process.env.ORCALINK_LAUNCH));
delete process.env.ORCALINK_LAUNCH;

if (launch.sandbox) confineChildren(launch.sandbox);

const LIMIT_HEADERS = /^(retry-after$|anthropic-ratelimit-unified-|x-codex-(primary|secondary)-)/;
const TOOL_SECONDS = 3600; // Pi gives a call one minute

const text = { type: "string" };
const object = (properties, ...required) => ({ type: "object", properties, required });
const list = (items) => ({ type: "array", items });
const choice = object({ label: text, description: text }, "label");
const question = object({ text, choices: list(choice), multiple: { type: "boolean" } }, "text");

// Without the signal, an abort would wait for the answer.
const ask = (ctx, title, body) => ctx.ui.input(title, JSON.stringify(body), { signal: ctx.signal });

function providerFor({ url, token, api, model }) {
  const way = {
    messages: { api: "anthropic-messages", baseUrl: url },
    responses: { api: "openai-responses", baseUrl: `${url}/v1` },
    chat: { api: "openai-completions", baseUrl: `${url}/v1` },
  }[api];
  // Pi needs these, and nothing is known of the model but its name.
  const assumed = { reasoning: false, input: ["text", "image"], contextWindow: 128000, maxTokens: 16384 };
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return { ...way, apiKey: token, models: [{ id: model, name: model, cost, ...assumed }] };
}

export default function (pi) {
  if (launch.provider) pi.registerProvider(launch.provider.name, providerFor(launch.provider));

  // Only the word "allow" lets a call through. Pi also blocks one whose handler throws.
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    const verdict = await ask(ctx, "orcalink:permit", { tool: toolName, input, cwd: ctx.cwd });
    if (verdict !== "allow") return { block: true, reason: verdict ?? "Nobody could approve this." };
  });

  const context = launch.context.map((file) => `## ${file}\n\n${readFileSync(file, "utf8")}`);
  // `--append-system-prompt` would replace the user's APPEND_SYSTEM.md.
  pi.on("before_agent_start", ({ systemPrompt }) => {
    const added = [...context, launch.instructions].filter(Boolean);
    if (added.length) return { systemPrompt: [systemPrompt, ...added].join("\n\n") };
  });

  pi.on("after_provider_response", ({ headers }, ctx) => {
    const limits = Object.entries(headers).filter(([name]) => LIMIT_HEADERS.test(name));
    ctx.ui.setStatus("orcalink:limits", JSON.stringify(Object.fromEntries(limits)));
  });

  pi.registerTool({
    name: "ask_user",
    label: "Ask",
    description: "Ask the user questions, and wait for the answers. Offer choices where you can.",
    parameters: object({ questions: { ...list(question), minItems: 1, maxItems: 4 } }, "questions"),
    async execute(_id, { questions }, _signal, _onUpdate, ctx) {
      const answers = await ask(ctx, "orcalink:question", questions);
      return { content: [{ type: "text", text: answers ?? "Nobody answered." }], details: {} };
    },
  });

  if (!pi.registerMcpServer) return; // too old, which the host sees by the missing command
  if (launch.tools) {
    const { name, url, token } = launch.tools;
    const headers = { Authorization: `Bearer ${token}` };
    pi.registerMcpServer(name, { url, headers, exposure: "direct", timeout: TOOL_SECONDS });
  }

  pi.registerCommand("orcalink", { description: "Shows the gate is loaded", handler() {} });
}
