import type { GatewaySettings } from '../../wire/gateway.js';
import { Names } from './names.js';
import { OWN_NAMES, PROXY_PORTS, startProxy } from './proxy.js';
import { TRUST_VARIABLES, Trust } from './trust.js';
import type { Tunnels } from './tunnels.js';

const proxyAt = (port: number) => `http://127.0.0.1:${port}`;

let browserFlags: string[] = [];

/** Empty unless the Computer goes through the gateway. */
export const gatewayFlags = () => browserFlags;

export function setProxyVariables(): void {
  const proxy = proxyAt(PROXY_PORTS.commands);
  // Programs differ in the case that they read.
  for (const [name, value] of Object.entries({ http_proxy: proxy, https_proxy: proxy, no_proxy: OWN_NAMES.join() }))
    Object.assign(process.env, { [name]: value, [name.toUpperCase()]: value });
  Object.assign(process.env, TRUST_VARIABLES);
}

/** The Computer's end of the gateway. It only carries connections: the daemon decides, and believes nothing from here. */
export class Gateway {
  readonly #tunnels: Tunnels;
  #started?: Promise<{ names: Names; trust: Trust }>;
  #variables: string[] = [];

  constructor(tunnels: Tunnels) {
    this.#tunnels = tunnels;
  }

  /** Every program that starts later gets the variables. */
  async configure({ variables, authorities, rules }: GatewaySettings): Promise<void> {
    for (const name of this.#variables) delete process.env[name];
    this.#variables = Object.keys(variables);
    Object.assign(process.env, variables);
    this.#started ??= this.#start();
    const { names, trust } = await this.#started;
    names.rules = rules;
    trust.set(authorities);
  }

  async #start() {
    const names = new Names(this.#tunnels);
    await Promise.all([names.listen(), startProxy(this.#tunnels, 'commands'), startProxy(this.#tunnels, 'browser')]);
    setProxyVariables();
    browserFlags = [`--proxy-server=${proxyAt(PROXY_PORTS.browser)}`];
    return { names, trust: new Trust() };
  }
}
