export const SSH_PORT = 22;

const DISCONNECT = 1;
const NOT_ALLOWED = 1;
const BLOCK_BYTES = 8;

function sized(bytes: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

/** A server's greeting and its disconnect message (RFC 4253), whose words `ssh` prints. */
export function sshRefusal(words: string): Buffer {
  const language = Buffer.alloc(0);
  const payload = Buffer.concat([
    Buffer.of(DISCONNECT, 0, 0, 0, NOT_ALLOWED),
    sized(Buffer.from(words)),
    sized(language),
  ]);
  const padding = 2 * BLOCK_BYTES - ((payload.length + 5) % BLOCK_BYTES);
  const packet = sized(Buffer.concat([Buffer.of(padding), payload, Buffer.alloc(padding)]));
  return Buffer.concat([Buffer.from('SSH-2.0-computerd\r\n'), packet]);
}
