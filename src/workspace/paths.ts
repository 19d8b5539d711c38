import { HOME } from '../wire/guest.js';
import { decodeName, encodeName } from '../wire/names.js';

/** Linux's limits. */
const NAME_BYTES_MAX = 255;
export const PATH_BYTES_MAX = 4095;

/** Why a file at this path could not exist on a Computer, or undefined if it could. */
export function newPathProblem(mount: string, path: string): string | undefined {
  const bytes = encodeName(path);
  if (decodeName(bytes) !== path) return 'has escaped bytes that spell ordinary characters';
  if (path.split('/').some((name) => encodeName(name).length > NAME_BYTES_MAX))
    return `has a name of more than ${NAME_BYTES_MAX} bytes`;
  const room = PATH_BYTES_MAX - Buffer.byteLength(`${HOME}/${mount}/`);
  return bytes.length > room ? `is longer than ${room} bytes` : undefined;
}
