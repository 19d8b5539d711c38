import { spawn } from 'node:child_process';
import { Agent } from 'node:http';
import type { Socket } from 'node:net';

const COMPLAINT_CHARACTERS_MAX = 500;

/** Gives ssh one socket as both stdin and stdout, since an HTTP client needs a single duplex socket. */
const SSH = 'exec ssh "$@" <&3 >&3 3>&-';

/**
 * Reaches an engine through the `ssh` program, as Docker's own client does. So known hosts, key files, agents and
 * `~/.ssh/config` all work as they do at a shell.
 */
export class SshAgent extends Agent {
  /** The stderr of the last `ssh` process. Resolves when that process has ended. */
  complaint: Promise<string> = Promise.resolve('');
  readonly #arguments: string[];

  constructor({ hostname, port, username }: URL) {
    super({ keepAlive: true, maxFreeSockets: 4 });
    const options = ['BatchMode=yes', 'ConnectTimeout=10', 'ServerAliveInterval=15'];
    if (port) options.push(`Port=${port}`);
    this.#arguments = [
      ...options.flatMap((option) => ['-o', option]),
      ...(username ? ['-l', decodeURIComponent(username)] : []),
      ...['-T', '--', hostname.replace(/^\[|\]$/g, ''), 'docker system dial-stdio'],
    ];
  }

  override createConnection(): Socket {
    const ssh = spawn('sh', ['-c', SSH, 'computerd', ...this.#arguments], {
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
      // Ctrl+C at the daemon's terminal must not kill ssh, since the daemon needs the connection for its last sync.
      detached: true,
    });
    const [, , errors, socket] = ssh.stdio as unknown as [null, null, Socket, Socket];
    let words = '';
    errors.unref().on('data', (data: Buffer) => {
      words = (words + data.toString()).slice(-COMPLAINT_CHARACTERS_MAX);
    });
    this.complaint = new Promise((resolve) => errors.on('close', () => resolve(words.replace(/\s+/g, ' ').trim())));
    ssh.on('error', (error) => socket.destroy(error)).unref();
    return socket.on('close', () => ssh.kill());
  }
}
