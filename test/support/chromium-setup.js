// vitest's global set-up, since two test files could not run apt at once.
export { installChromium as setup } from './person.js';
