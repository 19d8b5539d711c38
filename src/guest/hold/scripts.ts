import { programOf, readProc } from '../processes/tree.js';

const INTERPRETER = /^(python|pypy|node|bun|deno|perl|ruby|lua|php|tclsh)(js|jit)?[\d.]*$/;
const TOOLKIT = /\/lib(gtk|Qt\dGui|tk\d|SDL\d|glfw|fltk|wx_)/;

/**
 * Whether the process is a script that talks to X directly, as with python-xlib, and not only through a toolkit. Such a
 * script is not an application, even if it has a window. A toolkit has a window, perhaps hidden, on each of its
 * connections, so a connection with no window is the script's own.
 */
export function isBareScript(pid: number, hasWindowlessConnection: boolean): boolean {
  return INTERPRETER.test(programOf(pid)) && (hasWindowlessConnection || !TOOLKIT.test(readProc(pid, 'maps')));
}
