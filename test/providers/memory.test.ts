// The engine in memory that other tests stand on must behave as the real ones do.
import { IMAGE, MemoryEngine } from '../support/memory/provider.js';
import { providerContract } from './contract.js';

providerContract(() => new MemoryEngine().provider(), IMAGE);
