import { authorityOf, type Destination } from '../protocol/hosts.js';
import type { RefusalReason } from '../protocol/methods/network.js';

const WHY: Record<RefusalReason, string> = {
  not_listed: "it is not on this Computer's allow-list. Only whoever runs the Computer can add it",
  private_address: "its address is private or the host's own",
  no_internet: 'this daemon gives its Computers no internet',
  other_name: 'the connection was made to another host',
  wrong_protocol: 'this port takes only HTTP, or TLS that names its host',
  too_many_connections: 'too many connections are open already',
};

/** The gateway's decision against a connection. Its message is for the program, and for the model that ran it. */
export class Refusal extends Error {
  readonly destination: Destination;
  readonly reason: RefusalReason;

  constructor({ host, port }: Destination, reason: RefusalReason) {
    super(`computerd refused ${authorityOf({ host, port })}: ${WHY[reason]}.`);
    this.destination = { host, port };
    this.reason = reason;
  }
}
