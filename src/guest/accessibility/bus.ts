/** The bus on which a Computer's applications describe their windows. The guest is its registry, and its only reader. */
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createClient, type MessageBus } from 'dbus-native';
import { delay } from '../../base/async.js';
import { MiB, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { ACCESSIBILITY_SOCKET } from '../../wire/guest.js';
import { KeptProgram } from '../desktop/kept-program.js';

const REGISTRY = 'org.a11y.atspi.Registry';
export const ROOT_PATH = '/org/a11y/atspi/accessible/root';

const START_MS_MAX = 3 * SECOND_MS;
const POLL_MS = 5;
const ANSWER_MS_MAX = 5 * SECOND_MS;
const MESSAGE_BYTES_MAX = 8 * MiB;
const DO_NOT_QUEUE = 4;

/**
 * An application gets calls only from the registry, and no events. Otherwise a Bot's program could follow what a person
 * types during a takeover, or press buttons meanwhile.
 */
const CONFIGURATION = `<busconfig>
  <listen>unix:path=${ACCESSIBILITY_SOCKET}</listen>
  <auth>EXTERNAL</auth>
  <limit name="max_message_size">${MESSAGE_BYTES_MAX}</limit>
  <limit name="max_replies_per_connection">10000</limit>
  <limit name="max_connections_per_user">2000</limit>
  <policy context="default">
    <allow user="*"/>
    <allow own="${REGISTRY}"/>
    <allow send_destination="*"/>
    <deny send_interface="org.freedesktop.DBus.Monitoring" send_destination="org.freedesktop.DBus"/>
    <allow receive_sender="org.freedesktop.DBus"/>
    <allow receive_sender="${REGISTRY}"/>
    <allow receive_type="method_return"/>
    <allow receive_type="error"/>
    <allow receive_type="method_call" receive_interface="org.a11y.atspi.Socket" receive_member="Embed"/>
    <allow receive_type="method_call" receive_path="/org/a11y/atspi/registry"/>
    <allow receive_type="method_call" receive_path="/org/a11y/atspi/registry/deviceeventcontroller"/>
  </policy>
</busconfig>`;

export class AccessibilityBus {
  #daemon?: KeptProgram;
  #client?: Promise<MessageBus>;
  readonly #pids = new Map<string, number>();

  get pid(): number | undefined {
    return this.#daemon?.pid;
  }

  /** Starts the bus if need be. An application that starts before it does not describe itself. */
  client(): Promise<MessageBus> {
    this.#client ??= this.#connect().catch((cause: unknown) => {
      this.#client = undefined;
      throw new ComputerError('capability-unavailable', 'The accessibility bus does not start.', {
        hint: "The Computer's image needs the Debian package dbus-daemon.",
        cause,
      });
    });
    return this.#client;
  }

  /** The names on the bus of the process's connections. */
  async namesOf(pid: number): Promise<string[]> {
    const client = await this.client();
    const names = (await client.listNames()).filter((name) => name.startsWith(':') && name !== client.name);
    for (const known of this.#pids.keys()) if (!names.includes(known)) this.#pids.delete(known);
    const learn = async (name: string) =>
      this.#pids.set(
        name,
        await client.invokeDbus<number>({ member: 'GetConnectionUnixProcessID', signature: 's', body: [name] }),
      );
    await Promise.allSettled(names.filter((name) => !this.#pids.has(name)).map(learn));
    return names.filter((name) => this.#pids.get(name) === pid);
  }

  async #connect(): Promise<MessageBus> {
    this.#daemon ??= startDaemon();
    for (const deadline = performance.now() + START_MS_MAX; ; await delay(POLL_MS)) {
      const client = createClient({ socket: ACCESSIBILITY_SOCKET, timeout: ANSWER_MS_MAX, plainValues: true });
      client.connection.on('error', () => {});
      try {
        await once(client.connection, 'connect');
      } catch (error) {
        if (this.#daemon.failure || performance.now() > deadline) throw error;
        continue;
      }
      serveRegistry(client);
      await client.requestName(REGISTRY, DO_NOT_QUEUE);
      client.connection.once('close', () => {
        this.#client = undefined;
        this.#pids.clear();
        this.client().catch(() => {});
      });
      return client;
    }
  }
}

function startDaemon(): KeptProgram {
  const file = `${ACCESSIBILITY_SOCKET}.conf`;
  rmSync(ACCESSIBILITY_SOCKET, { force: true });
  writeFileSync(file, CONFIGURATION);
  return new KeptProgram(
    ['/usr/bin/dbus-daemon', `--config-file=${file}`],
    { cwd: '/', env: {} },
    new AbortController().signal,
  );
}

/** Since nobody listens for events, applications send none, and cost nothing until they are read. */
function serveRegistry(client: MessageBus): void {
  const controller = [
    '/org/a11y/atspi/registry/deviceeventcontroller',
    'org.a11y.atspi.DeviceEventController',
  ] as const;
  client.setMethodCallHandler(ROOT_PATH, 'org.a11y.atspi.Socket', 'Embed', [() => [client.name, ROOT_PATH], '(so)']);
  client.setMethodCallHandler('/org/a11y/atspi/registry', REGISTRY, 'GetRegisteredEvents', [() => [], 'a(ss)']);
  client.setMethodCallHandler(...controller, 'GetKeystrokeListeners', [() => [], 'a(souua(iisi)u(bbb))']);
  client.setMethodCallHandler(...controller, 'GetDeviceEventListeners', [() => [], 'a(sou)']);
  client.setMethodCallHandler(...controller, 'NotifyListenersSync', [() => false, 'b']);
}
