import { programOf, readProc } from '../processes/tree.js';

const INTERPRETER = /^(python|pypy|node|bun|deno|perl|ruby|lua|php|tclsh)(js|jit)?[\d.]*$/;
const TOOLKIT = /\/lib(gtk|Qt\dGui|tk\d|SDL\d|glfw|fltk|wx_)/;

/**
 * Whether the process is a script that speaks to X itself, as one on Xlib does, and not only through a toolkit. Its
 * window does not make it an application. A toolkit has a window on each of its connections, if only a hidden one.
 */
export function isBareScript(pid: number, hasWindowlessConnection: boolean): boolean {
  return INTERPRETER.test(programOf(pid)) && (hasWindowlessConnection || !TOOLKIT.test(readProc(pid, 'maps')));
}
