// Calls to the gateway. The pass lives in this tab's storage, so that a reload can carry on.

const KEY = "orcalink.desktop";

/** The viewing is over, or never was. Any other error is worth another try. */
export class Ended extends Error {
  constructor(why) {
    super(why);
    this.why = why;
  }
}

async function post(name, body, headers = {}) {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(25_000),
  });
  if (!response.ok && response.status !== 403) throw new Error(await response.text());
  const reply = await response.json();
  if (reply.ended) throw new Ended(reply.ended);
  return reply;
}

export class Pass {
  static async forLink(secret) {
    const admission = await post("open", { secret });
    sessionStorage.setItem(KEY, JSON.stringify(admission));
    return new Pass(admission);
  }

  static remembered() {
    const admission = JSON.parse(sessionStorage.getItem(KEY));
    return admission && new Pass(admission);
  }

  constructor({ token, host }) {
    this.token = token;
    this.host = host;
  }

  call(name, body = {}) {
    return post(name, body, { Authorization: `Bearer ${this.token}` });
  }
}
