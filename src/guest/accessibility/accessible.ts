/** One object in an application's accessibility tree, by the AT-SPI protocol. */
import type { MessageBus } from 'dbus-native';
import { ComputerError } from '../../protocol/errors.js';
import type { Rectangle } from '../../protocol/fields.js';
import { type AccessibilityBus, ROOT_PATH } from './bus.js';
import { type Role, roleOf } from './roles.js';

const NOTHING = '/org/a11y/atspi/null';

/** The number of each state's bit. */
const STATES = {
  ...{ active: 1, busy: 3, checked: 4, defunct: 6, editable: 7, enabled: 8, expandable: 9, expanded: 10 },
  ...{ focusable: 11, focused: 12, modal: 16, multiLine: 17, pressed: 20, selectable: 22, selected: 23 },
  ...{
    sensitive: 24,
    showing: 25,
    visible: 30,
    managesDescendants: 31,
    indeterminate: 32,
    isDefault: 39,
    checkable: 41,
  },
};
export type States = Record<keyof typeof STATES, boolean>;

export const COORDINATES = { screen: 0, window: 1 };

export type Reference = [owner: string, path: string];
type Facet =
  | 'Accessible'
  | 'Action'
  | 'Application'
  | 'TableCell'
  | 'Component'
  | 'EditableText'
  | 'Selection'
  | 'Table'
  | 'Text'
  | 'Value';

export class Accessible {
  readonly #client: MessageBus;
  readonly #owner: string;
  readonly path: string;

  constructor(client: MessageBus, [owner, path]: Reference) {
    this.#client = client;
    this.#owner = owner;
    this.path = path;
  }

  /** The top-level windows of a process. */
  static async windowsOf(bus: AccessibilityBus, pid: number): Promise<Accessible[]> {
    const [client, names] = await Promise.all([bus.client(), bus.namesOf(pid)]);
    return (
      await Promise.all(names.map((name) => new Accessible(client, [name, ROOT_PATH]).children().catch(unlessGone([]))))
    ).flat();
  }

  get id(): string {
    return `${this.#owner}${this.path}`;
  }

  call<T>(facet: Facet, member: string, signature?: string, ...body: unknown[]): Promise<T> {
    return this.#invoke(`org.a11y.atspi.${facet}`, member, signature, body);
  }

  property<T>(facet: Facet, name: string): Promise<T> {
    return this.#invoke('org.freedesktop.DBus.Properties', 'Get', 'ss', [`org.a11y.atspi.${facet}`, name]);
  }

  /** An application could name another's objects, so only the path of a reference is believed. */
  at([, path]: Reference): Accessible | undefined {
    return path === NOTHING ? undefined : new Accessible(this.#client, [this.#owner, path]);
  }

  async children(): Promise<Accessible[]> {
    return (await this.call<Reference[]>('Accessible', 'GetChildren')).flatMap((child) => this.at(child) ?? []);
  }

  async role(): Promise<Role> {
    return roleOf(await this.call('Accessible', 'GetRole'));
  }

  childCount(): Promise<number> {
    return this.property('Accessible', 'ChildCount');
  }

  /** Chromium builds its tree only once something asks for more than names. */
  async wake(): Promise<void> {
    await this.call('Accessible', 'GetRelationSet');
  }

  name(): Promise<string> {
    return this.property('Accessible', 'Name');
  }

  async states(): Promise<States> {
    const words = await this.call<number[]>('Accessible', 'GetState');
    const isSet = (bit: number) => (((words[bit >> 5] ?? 0) >>> (bit & 31)) & 1) === 1;
    return Object.fromEntries(Object.entries(STATES).map(([state, bit]) => [state, isSet(bit)])) as States;
  }

  async box(coordinates = COORDINATES.screen): Promise<Rectangle> {
    const [x = 0, y = 0, width = 0, height = 0] = await this.call<number[]>(
      'Component',
      'GetExtents',
      'u',
      coordinates,
    );
    return { x, y, width, height };
  }

  async #invoke<T>(name: string, member: string, signature: string | undefined, body: unknown[]): Promise<T> {
    return this.#client.invoke<T>({
      destination: this.#owner,
      path: this.path,
      interface: name,
      member,
      signature,
      body,
    });
  }
}

export function isLate(error: unknown): boolean {
  return error instanceof Error && error.name === 'TimeoutError';
}

/** An object may go, or lack a facet, at any time. But an application that does not answer is not an empty one. */
export function unlessGone<T>(otherwise: T): (error: unknown) => T {
  return (error) => {
    if (isLate(error) || error instanceof ComputerError) throw error;
    return otherwise;
  };
}
