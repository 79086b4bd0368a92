// Signs in with the link, if the address holds one, and starts the page.

import { Chat } from "./chat.js";
import { Drafts } from "./drafts.js";
import { Feed } from "./feed.js";
import { Outbox } from "./outbox.js";
import { Server, signIn } from "./server.js";
import { language, say } from "./setup.js";
import { guardTaps } from "./taps.js";
import { splash } from "./transcript.js";

const linkSecret = () => /^#login=([\w-]+)/.exec(location.hash)?.[1];

/** Resolves to the wording that explains why nobody is signed in, should that be so. */
async function useLink() {
  const secret = linkSecret();
  if (!secret) return "signed_out";
  history.replaceState(null, "", location.pathname);
  try {
    await signIn(secret);
    return "signed_out";
  } catch ({ status }) {
    return { 401: "link_spent", 429: "link_throttled" }[status] ?? "unreachable";
  }
}

document.documentElement.lang = language;

// A link pasted into an open tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", (event) => {
  if (!linkSecret()) return;
  event.stopImmediatePropagation();
  location.reload();
});

const reason = await useLink();
const server = Server.remembered();
if (server) {
  const [outbox, drafts] = await Promise.all([Outbox.open(server), Drafts.open(server.user)]);
  guardTaps();
  document.body.append(new Chat(server, new Feed(server), outbox, drafts).node);
} else {
  document.body.append(splash(say("signed_out_title"), say(reason)));
}
