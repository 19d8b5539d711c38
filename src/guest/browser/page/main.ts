/** Runs in the hidden page. The build bundles it into a string in the guest. */
import type { DatabaseCalls } from '../logins/database-calls.js';
import { connect } from './connections.js';
import { dropKeys } from './keys.js';
import { read } from './read.js';
import { write } from './write.js';

export const calls: DatabaseCalls = { connect, read, write, dropKeys };
