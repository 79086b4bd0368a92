// The login, and calls made with it. It lives in localStorage, which other ports cannot read.

const KEY = "orcalink.login";

export class HttpError extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

async function call(method, path, body, headers = {}) {
  const bulky = path.startsWith("files/");
  const response = await fetch(`api/${path}`, {
    method,
    headers,
    body: body instanceof Blob ? body : JSON.stringify(body, wellFormed),
    signal: AbortSignal.timeout(bulky ? 600_000 : 20_000),
  });
  if (!response.ok) throw new HttpError(response.status, await response.text());
  return response;
}

// Half an emoji, as a cut can leave, is not valid Unicode and would be refused.
const wellFormed = (_key, value) => value?.toWellFormed?.() ?? value;

export async function signIn(secret) {
  const response = await call("POST", "login", { secret });
  localStorage.setItem(KEY, await response.text());
}

export class Server {
  static remembered() {
    const login = JSON.parse(localStorage.getItem(KEY));
    return login && new Server(login);
  }

  constructor({ user, token }) {
    this.user = user;
    this.token = token;
  }

  call(method, path, body) {
    return call(method, path, body, { Authorization: `Bearer ${this.token}` });
  }

  /** Drops this login, but not a newer one that another tab has stored. */
  forget() {
    if (Server.remembered()?.token === this.token) localStorage.removeItem(KEY);
    location.reload();
  }
}

// randomUUID is missing on plain HTTP beyond localhost.
export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
