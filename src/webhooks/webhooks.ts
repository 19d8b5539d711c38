import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import type { EventLog } from '../events/event-log.js';
import type { Health } from '../health/health.js';
import { ComputerError } from '../protocol/errors.js';
import type { Warning } from '../protocol/methods/daemon.js';
import type { Event } from '../protocol/methods/events.js';
import type { Webhook, WebhookStatus } from '../protocol/methods/webhook.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { State } from '../state/state.js';
import type { SecretKey } from '../stores/secret-key.js';
import { Outbox } from './outbox.js';
import { Sender } from './sender.js';

/** Each event is written once for each webhook that wants it. */
const WEBHOOKS_MAX = 100;

const FAILING: Warning = {
  name: 'webhook-failing',
  message: 'A webhook does not take its events. They are kept, and sent again.',
  hint: '`computerd webhook ls` says which, and why.',
  blocking: false,
};

interface Parts {
  state: State;
  key: SecretKey;
  events: EventLog;
  health: Health;
  log: Logger;
}

/** The URLs that events are delivered to. A URL may hold a secret, so their records are sealed. */
export class Webhooks {
  readonly #parts: Parts;
  readonly #byId = new Map<string, { webhook: Webhook; outbox: Outbox; sender: Sender }>();

  constructor(parts: Parts) {
    const { state, key, events, health } = parts;
    this.#parts = parts;
    for (const { id, sealed } of state.all<{ id: string; sealed: Uint8Array }>('SELECT * FROM webhooks ORDER BY rowid'))
      this.#open(JSON.parse(key.open(sealed, id).toString()));
    events.follow((event) => this.#enqueue(event));
    health.probe(async () => ([...this.#byId.values()].some(({ sender }) => sender.failure) ? [FAILING] : []));
  }

  create({ url, types, userId }: Parsed<'webhook.create'>): Result<'webhook.create'> {
    const { state, key } = this.#parts;
    if (this.#byId.size >= WEBHOOKS_MAX)
      throw new ComputerError('limit-exceeded', `A daemon has at most ${WEBHOOKS_MAX} webhooks.`, {
        hint: 'One webhook without `userId` serves all Users.',
      });
    const id = `webhook-${randomBytes(6).toString('hex')}`;
    const webhook = { id, url, types, userId, createdAt: new Date().toISOString() };
    state.run(
      'INSERT INTO webhooks (id, sealed) VALUES (?, ?)',
      id,
      key.seal(Buffer.from(JSON.stringify(webhook)), id),
    );
    this.#open(webhook);
    return { ...shown(webhook), secret: `whsec_${this.#signingKeyOf(id).toString('base64')}` };
  }

  list(): WebhookStatus[] {
    return [...this.#byId.values()].map(({ webhook, outbox, sender }) => ({
      ...shown(webhook),
      ...outbox.counts(),
      failure: sender.failure,
    }));
  }

  delete(id: string): void {
    const found = this.#byId.get(id);
    if (!found)
      throw new ComputerError('not-found', 'There is no such webhook.', { hint: '`webhook.list` shows them.' });
    this.#parts.state.run('DELETE FROM webhooks WHERE id = ?', id);
    found.sender.stop();
    this.#byId.delete(id);
  }

  /** Deletes a purged User's waiting events, and the webhooks that were for that User alone. */
  forget(userId: string): void {
    for (const { webhook, sender } of this.#byId.values())
      if (webhook.userId === userId) this.delete(webhook.id);
      else sender.forget(userId);
  }

  /** Events from now on wait for the next daemon. */
  stop(): void {
    for (const { sender } of this.#byId.values()) sender.stop();
  }

  #open(webhook: Webhook): void {
    const { state, log } = this.#parts;
    const { id, url } = webhook;
    const outbox = new Outbox(state, id);
    const sender = new Sender({ url, signingKey: this.#signingKeyOf(id) }, outbox, log.child({ webhookId: id }));
    this.#byId.set(id, { webhook, outbox, sender });
  }

  #enqueue(event: Event): void {
    const { userId = '' } = event;
    for (const { webhook, outbox, sender } of this.#byId.values()) {
      const isOfType = webhook.types?.some((type) => type === event.type) ?? true;
      if (!isOfType || (webhook.userId ?? userId) !== userId) continue;
      outbox.add(userId, event);
      sender.wake(userId);
    }
  }

  #signingKeyOf(id: string): Buffer {
    return Buffer.from(this.#parts.key.digest(JSON.stringify(['webhook', id])), 'hex');
  }
}

function shown(webhook: Webhook): Webhook {
  const url = new URL(webhook.url);
  return url.password ? { ...webhook, url: Object.assign(url, { password: '' }).href } : webhook;
}
