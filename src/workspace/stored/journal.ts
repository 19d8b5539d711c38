import { Journal } from '../../content/journal.js';
import { PageFormat } from '../../content/pages.js';
import type { Vault } from '../../content/vault.js';
import { Catalogue } from './catalogue.js';
import { type Fact, fact } from './facts.js';

export const ROOT_PAGES = new PageFormat(fact);

export type RootJournal = Journal<Fact, Catalogue>;

/** Returns the facts to write as entry number `entry`, given the current catalogue, or undefined to write nothing. */
export type Compose = (catalogue: Catalogue, entry: number) => Fact[] | undefined;

export function openRootJournal(vault: Vault, prefix: string, entriesPerSnapshot?: number): RootJournal {
  return new Journal({ vault, prefix, format: ROOT_PAGES, newCatalogue: () => new Catalogue(), entriesPerSnapshot });
}
