export const DIGEST = 'find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum';

/** Makes the same incompressible files wherever it runs: `count` of `bytes` each, 100 to a folder. */
export const MAKE = `const [count, bytes] = process.argv.slice(1).map(Number);
  const noise = crypto.createCipheriv('aes-128-ctr', Buffer.alloc(16, count), Buffer.alloc(16));
  const zeros = Buffer.alloc(Math.min(bytes, 2 ** 20));
  for (let index = 0; index < count; index++) {
    const folder = 'files/' + Math.floor(index / 100);
    fs.mkdirSync(folder, { recursive: true });
    for (let done = 0; done < bytes; done += zeros.length) fs.appendFileSync(folder + '/' + index, noise.update(zeros));
  }`;
