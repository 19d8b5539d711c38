// An object store in memory. Each of its requests goes through `request`.

export function storeOver(objects, request) {
  const listing = (prefix, after) =>
    [...objects]
      .filter(([key]) => key.startsWith(prefix) && key > after)
      .map(([key, { length }]) => ({ key, size: length }))
      .sort((a, b) => (a.key < b.key ? -1 : 1));
  return {
    async read(key, { offset, length } = { offset: 0, length: Infinity }) {
      const body = await request(() => objects.get(key));
      return body && chunksOf(body.subarray(offset, offset + length));
    },
    has: (key) => request(() => objects.has(key)),
    put: (key, body) => request(() => void objects.set(key, Buffer.from(body))),
    room: async () => Infinity,
    create: (key, body) => request(() => !objects.has(key) && Boolean(objects.set(key, Buffer.from(body)))),
    /** A journal is listed in two pages, between which anything may happen. */
    async list(prefix, after = '') {
      if (!/\/(journals\/.+|checkpoints\/)$/.test(prefix)) return request(() => listing(prefix, after));
      const entries = await request(() => listing(`${prefix}entries/`, after));
      return [...entries, ...(await request(() => listing(`${prefix}snapshots/`, after)))];
    },
    folders: (prefix) =>
      request(() => [
        ...new Set(listing(prefix, '').map(({ key }) => key.slice(0, key.indexOf('/', prefix.length) + 1))),
      ]),
    delete: (key) => request(() => void objects.delete(key)),
    async scrub() {},
    async sweep() {},
  };
}

async function* chunksOf(bytes) {
  yield bytes;
}
