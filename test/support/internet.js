// A small internet on this machine's loopback: a name server, and sites that a daemon is allowed to reach.
import { execFileSync, spawn } from 'node:child_process';
import { createHash, randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import packets from 'dns-packet';

export const DOMAIN = 'example.test';

/** Every site has these, beside 80 and 443. The first speaks TLS, and the second echoes. */
export const [OTHER_TLS_PORT, ECHO_PORT] = [8443, 7007];

const NO_SUCH_NAME = 3;

export class Internet {
  directory = mkdtempSync(join(tmpdir(), 'computerd-test-'));
  authority = join(this.directory, 'authority.pem');
  #network = `127.${randomInt(1, 64)}.${randomInt(256)}`;
  /** Of every site. It stands for a public address, since the daemon has it among its exceptions. */
  address = `${this.#network}.1`;
  /** The same sites answer here, but the daemon has no exception for it. */
  privateAddress = `${this.#network}.2`;
  /** The names whose address is not the usual one. */
  zone = { [`private.${DOMAIN}`]: this.privateAddress };
  /** The names that the name server was asked for, and the requests that the sites got. */
  questions = [];
  requests = [];
  /** Handlers by the first part of the path. Any other path is a file, which PUT writes. */
  routes = { echo: (request, response) => response.end(JSON.stringify(request.headers)) };
  onUpgrade = (_, socket) => socket.destroy();
  #files = new Map();
  #closers = [];

  async start() {
    this.#issue('authority', []);
    const signed = ['-CA', 'authority.pem', '-CAkey', 'authority.key', '-addext', 'basicConstraints=CA:FALSE'];
    this.#issue('sites', [...signed, '-addext', `subjectAltName=DNS:*.${DOMAIN}`]);
    const tls = { cert: readFileSync(this.#at('sites.pem')), key: readFileSync(this.#at('sites.key')) };
    const site = (server) =>
      server.on('request', (...both) => this.#answer(...both)).on('upgrade', (...all) => this.onUpgrade(...all));
    for (const address of [this.address, this.privateAddress]) {
      await this.listen(site(createHttpServer()), 80, address);
      for (const port of [443, OTHER_TLS_PORT]) await this.listen(site(createHttpsServer(tls)), port, address);
      await this.listen(
        createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)),
        ECHO_PORT,
        address,
      );
    }
    this.network = { allow: [this.address], resolvers: [`127.0.0.1:${await this.#serveNames()}`] };
    return this;
  }

  /** For `startHost`. The daemon's host trusts the sites' authority. */
  trust = (host) => {
    host.env = { ...host.env, NODE_EXTRA_CA_CERTS: this.authority };
  };

  async listen(server, port, address = this.address) {
    const sockets = new Set();
    server.on('connection', (socket) =>
      sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket))),
    );
    await once(server.listen(port, address), 'listening');
    this.#closers.push(() => {
      server.close();
      for (const socket of sockets) socket.destroy();
    });
    return server.address().port;
  }

  /** Serves a bare repository at /git/app.git, to the one login. Resolves to its directory. */
  serveGit(login) {
    const repository = this.#at('git/app.git');
    execFileSync('git', ['init', '--quiet', '--bare', '--initial-branch=main', repository]);
    this.routes.git = async (request, response) => {
      if (request.headers.authorization !== `Basic ${btoa(login)}`)
        return response.writeHead(401, { 'www-authenticate': 'Basic realm=git' }).end();
      const [PATH_INFO, QUERY_STRING = ''] = request.url.split('?');
      const env = {
        ...{ PATH_INFO, QUERY_STRING, REQUEST_METHOD: request.method, CONTENT_TYPE: request.headers['content-type'] },
        ...{ GIT_PROJECT_ROOT: this.directory, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'user', PATH: process.env.PATH },
      };
      const backend = spawn('git', ['http-backend'], { env });
      request.pipe(backend.stdin.on('error', () => {}));
      const answer = await buffer(backend.stdout);
      const end = answer.indexOf('\r\n\r\n');
      const headers = answer.toString('latin1', 0, end).split('\r\n');
      response
        .writeHead(
          200,
          headers.flatMap((line) => line.split(': ')),
        )
        .end(answer.subarray(end + 4));
    };
    return repository;
  }

  close() {
    for (const close of this.#closers) close();
    rmSync(this.directory, { recursive: true, force: true });
  }

  #at(name) {
    return join(this.directory, name);
  }

  #issue(name, more) {
    const wish = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -out ${name}.pem -subj /CN=${name}`;
    const usage = more.length === 0 ? ['-addext', 'keyUsage=keyCertSign'] : more;
    execFileSync('openssl', [...wish.split(' '), ...usage], { cwd: this.directory, stdio: 'ignore' });
  }

  async #answer(request, response) {
    const { method, headers, url, socket } = request;
    this.requests.push({ host: headers.host, url, headers, address: socket.localAddress });
    const route = this.routes[url.split(/[/?]/)[1]];
    if (route) return route(request, response);
    if (method === 'PUT') {
      this.#files.set(url, await buffer(request));
      return response.end(createHash('sha256').update(this.#files.get(url)).digest('hex'));
    }
    const file = this.#files.get(url.replaceAll('/./', '/'));
    response.writeHead(file ? 200 : 404, { 'content-type': 'text/html' }).end(file);
  }

  async #serveNames() {
    const socket = createSocket('udp4').on('message', (query, { port, address }) => {
      const { id, questions } = packets.decode(query);
      const [{ name, type }] = questions;
      this.questions.push(name);
      const data = this.zone[name] ?? (name.endsWith(`.${DOMAIN}`) ? this.address : undefined);
      const answers = data && type === 'A' ? [{ type, name, data, ttl: 0 }] : [];
      socket.send(
        packets.encode({ id, type: 'response', flags: data ? 0 : NO_SUCH_NAME, questions, answers }),
        port,
        address,
      );
    });
    await once(socket.bind(0, '127.0.0.1'), 'listening');
    this.#closers.push(() => socket.close());
    return socket.address().port;
  }
}
