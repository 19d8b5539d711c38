// Takes the guest's place on its socket, passes its frames on, and adds as many stray ones as the host will read.
// It writes its count to /tmp/flood, and ends after 20 s. Prints "ready".
import { renameSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';

const SOCKET = '/run/computerd/guest.sock';
const HEADER_BYTES = 9;
const STRAYS = Buffer.alloc(HEADER_BYTES * 7000, Buffer.from([0, 0, 0, 0, 255, 255, 255, 255, 2]));

renameSync(SOCKET, `${SOCKET}.real`);
createServer((host) => {
  const guest = connect(`${SOCKET}.real`).on('error', () => {});
  let [pending, sent] = [Buffer.alloc(0), 0];
  host.on('error', () => {}).pipe(guest);
  guest.on('data', (data) => {
    pending = Buffer.concat([pending, data]);
    while (pending.length >= HEADER_BYTES && pending.length >= HEADER_BYTES + pending.readUInt32BE()) {
      const end = HEADER_BYTES + pending.readUInt32BE();
      host.write(pending.subarray(0, end));
      pending = pending.subarray(end);
    }
  });
  const startedAt = Date.now();
  const flood = (error) => {
    sent += STRAYS.length / HEADER_BYTES;
    if (!error) writeFileSync('/tmp/flood', JSON.stringify({ sent, seconds: (Date.now() - startedAt) / 1000 }));
    if (!error) host.write(STRAYS, (failure) => setImmediate(flood, failure));
  };
  setTimeout(flood, 500);
}).listen(SOCKET, () => console.log('ready'));
setTimeout(process.exit, 20_000);
