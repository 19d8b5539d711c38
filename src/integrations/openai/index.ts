/** A Bot's desktop and browser as drivers for the toolsets of `openai`. */
export { type BrowserDriverOptions, browserDriver } from './browser.js';
export { computerDriver, type Driver, type DriverOptions } from './computer.js';
