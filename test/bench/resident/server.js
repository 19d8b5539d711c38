// The best known way, inside the Computer: it stays resident, holds XTEST open, and grabs and encodes the whole frame
// in process for each capture. It reads requests as JSON lines, and answers each with a 32-bit length and the bytes.
import { openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { createInterface } from 'node:readline';
import sharp from 'sharp';
import x11 from 'x11';

sharp.cache(false);

/** Xvfb's own screen file, which is the cheapest grab there is. It has no name, but the guest holds it open. */
function openScreenFile() {
  const attempt = (read, path) => {
    try {
      return [read(path)].flat();
    } catch {
      return [];
    }
  };
  const links = readdirSync('/proc').flatMap((pid) =>
    attempt(readdirSync, `/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`),
  );
  const name = `display-${process.env.DISPLAY.slice(1)}/Xvfb_screen0`;
  return openSync(
    links.find((link) => attempt(readlinkSync, link)[0]?.includes(name)),
    'r',
  );
}

const file = openScreenFile();
const header = Buffer.alloc(100);
readSync(file, header);
const [width, height] = [header.readUInt32BE(16), header.readUInt32BE(20)];
const pixelsAt = header.readUInt32BE(0) + header.readUInt32BE(76) * 12;
const frame = new Int32Array(width * height);
const rgb = Buffer.alloc(frame.length * 3 + 1);
const view = new DataView(rgb.buffer);

function capture() {
  readSync(file, frame, 0, frame.byteLength, pixelsAt);
  for (let index = 0; index < frame.length; index++) view.setInt32(index * 3, frame[index] << 8);
  return sharp(rgb.subarray(0, -1), { raw: { width, height, channels: 3 } })
    .png({ compressionLevel: 1 })
    .toBuffer();
}

function reply(bytes = Buffer.alloc(0)) {
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32BE(bytes.length);
  process.stdout.write(Buffer.concat([length, bytes]));
}

x11.createClient({ shm: false, bufferRequests: { flushOnReply: true } }, (error, { client, screen: [{ root }] }) => {
  if (error) throw error;
  client.require('xtest', (_, xtest) => {
    const click = ({ x, y }) => {
      xtest.FakeInput(xtest.MotionNotify, 0, 0, root, x, y);
      for (const type of [xtest.ButtonPress, xtest.ButtonRelease]) xtest.FakeInput(type, 1, 0, root, 0, 0);
      client.GetInputFocus(() => reply());
    };
    createInterface(process.stdin)
      .on('close', () => process.exit())
      .on('line', (line) => {
        const request = JSON.parse(line);
        if (request.click) click(request.click);
        else capture().then(reply);
      });
  });
});
