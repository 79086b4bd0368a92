// For a harness on Node or Bun: runs each program that it starts as one of the sandbox's commands.

import { ChildProcess } from "node:child_process";

// `spawn`, `exec` and `execFile` all end in this method, however they were imported.
export function confineChildren({ wrapper, shell, servers }) {
  const { spawn } = ChildProcess.prototype;
  if (!spawn) throw new Error("This runtime's programs cannot be put in the sandbox.");
  ChildProcess.prototype.spawn = function (options) {
    const { file, args } = options;
    if (file === wrapper || file === shell) return spawn.call(this, options);
    const command = [file, ...args.slice(1)];
    const server = servers.find((each) => each.command.join("\0") === command.join("\0"));
    const { envPairs, env } = options; // Node has the one, and Bun the other
    const kept = server && {
      envPairs: envPairs && [...envPairs, `ORCALINK_KEEP=${server.keep}`],
      env: { ...env, ORCALINK_KEEP: server.keep },
    };
    return spawn.call(this, { ...options, ...kept, file: wrapper, args: [wrapper, ...command] });
  };
}
