// IndexedDB, as promises. Each database has one store.

export class Database {
  #database;
  #store;

  static async open(name, store, options) {
    const request = indexedDB.open(name);
    request.onupgradeneeded = () => request.result.createObjectStore(store, options);
    await new Promise((onsuccess, onerror) => Object.assign(request, { onsuccess, onerror }));
    return new Database(request.result, store);
  }

  constructor(database, store) {
    this.#database = database;
    this.#store = store;
  }

  /** Makes a change, if given one, and resolves to all that every tab has stored. */
  async transact(change) {
    const transaction = this.#database.transaction(this.#store, change ? "readwrite" : "readonly");
    const store = transaction.objectStore(this.#store);
    change?.(store);
    const all = store.getAll();
    await new Promise((oncomplete, onabort) => Object.assign(transaction, { oncomplete, onabort }));
    return all.result;
  }
}
