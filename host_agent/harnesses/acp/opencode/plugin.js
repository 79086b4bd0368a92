// Puts OpenCode's programs in the sandbox, and tells the host what ACP has no word for.
// It runs in the process that speaks ACP, so it can send notifications of its own.

import { realpathSync } from "node:fs";

import { confineChildren } from "../../confine.js";

const LIMIT_HEADERS = /^(retry-after$|anthropic-ratelimit-unified-|x-codex-(primary|secondary)-)/;

function tell(params) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: "_orcalink/news", params })}\n`);
}

export const Orcalink = async (_input, { unset }) => {
  const sandbox = process.env.ORCALINK_SANDBOX;
  if (sandbox) confineChildren(JSON.parse(sandbox));
  for (const name of unset) delete process.env[name];
  if (!process.argv.includes("acp")) return {};
  tell({ type: "loaded" });

  let model = "";
  return {
    "experimental.session.compacting": async () => tell({ type: "compacting" }),
    // To a file that is read it adds the instructions of its folder, which may be a link to its login.
    async "tool.execute.after"({ tool }, result) {
      const loaded = tool === "read" ? (result.metadata?.loaded ?? []) : [];
      if (loaded.some((file) => !realpathSync(file).endsWith(".md"))) {
        result.output = result.output.split("<system-reminder>")[0];
      }
    },
    async event({ event: { type, properties } }) {
      const { info, part, status, error } = properties;
      if (type === "message.updated") model = info.modelID ?? model;
      if (type === "session.compacted") tell({ type: "compacted" });
      if (part?.type === "step-finish") tell({ type: "spent", model, cost: part.cost, ...part.tokens });
      if (status?.type === "retry") tell({ ...status, seconds: (status.next - Date.now()) / 1000 });
      if (type === "session.error") {
        const headers = Object.entries(error?.data?.responseHeaders ?? {});
        const limits = headers.filter(([name]) => LIMIT_HEADERS.test(name));
        tell({ type: "refused", headers: Object.fromEntries(limits) });
      }
    },
  };
};
