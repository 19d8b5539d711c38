/** The hosts that allow-lists and secrets name. */
import * as z from 'zod';

export interface Destination {
  /** As `normalHost` gives it. */
  host: string;
  port: number;
}

/** What a rule without a port stands for. */
export const WEB_PORTS = { http: 80, https: 443 };

const ANY = '*';
const HOST_CHARACTERS_MAX = 253;
const RULE = /^(?<wildcard>\*\.)?(?<name>\[[^\]]*\]|[^:]+)(?::(?<port>\*|\d{1,5}))?$/;

/**
 * The one spelling of a name or an address: in lower case and ASCII, without a final dot, and with brackets around an
 * IPv6 address. So `0x7f.1` is `127.0.0.1`. Undefined if the text is neither.
 */
export function normalHost(text: string): string | undefined {
  const url = `http://${text}/`;
  if (/[\s/\\?#@%]|:\d*$/.test(text) || !URL.canParse(url)) return undefined;
  const host = new URL(url).hostname.replace(/\.$/, '');
  return host.length <= HOST_CHARACTERS_MAX && /^(\[.*\]|[\w-]+(\.[\w-]+)*)$/.test(host) ? host : undefined;
}

/** A host as sockets take it. */
export const withoutBrackets = (host: string) => host.replace(/^\[(.*)\]$/, '$1');

export const isAddress = (host: string) => /^(\[.*\]|[\d.]+)$/.test(host);

export const authorityOf = ({ host, port }: Destination) => `${host}:${port}`;

function normalRule(text: string): string | undefined {
  const { wildcard = '', name = '', port } = RULE.exec(text.trim())?.groups ?? {};
  const host = name === ANY && !wildcard ? ANY : normalHost(name);
  if (host === undefined || (wildcard && isAddress(host))) return undefined;
  if (port === undefined || port === ANY) return wildcard + host + (port ? `:${ANY}` : '');
  return Number(port) >= 1 && Number(port) <= 65_535 ? `${wildcard}${host}:${Number(port)}` : undefined;
}

export const hostRule = z
  .string()
  .max(300)
  .refine(normalRule, 'write a host without a scheme or a path, such as example.com, *.example.com or example.com:22')
  .overwrite((text) => normalRule(text) ?? text);

/** A rule's two parts. Either may be `*`. */
export function partsOf(rule: string): { host: string; port?: string } {
  const at = rule.endsWith(']') ? -1 : rule.lastIndexOf(':');
  return at < 0 ? { host: rule } : { host: rule.slice(0, at), port: rule.slice(at + 1) };
}

/** `*.example.com` covers the names at any depth below example.com, but not example.com itself. */
export function coversHost(rule: string, host: string): boolean {
  const own = partsOf(rule).host;
  return own.startsWith(ANY) ? host.endsWith(own.slice(ANY.length)) : host === own;
}

export function covers(rule: string, { host, port }: Destination, usualPorts = Object.values(WEB_PORTS)): boolean {
  const own = partsOf(rule).port;
  return (
    coversHost(rule, host) && (own === undefined ? usualPorts.includes(port) : own === ANY || Number(own) === port)
  );
}

export const hasWholeWildcard = (rule: string) => Object.values(partsOf(rule)).includes(ANY);
