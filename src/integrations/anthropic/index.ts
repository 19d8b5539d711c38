/** A Bot's Computer as tools for the tool runner of `@anthropic-ai/sdk`. */
export { type BashOptions, bashTool } from './bash.js';
export { BrowserToolset, type BrowserToolsetOptions } from './browser-toolset.js';
export { type ComputerToolOptions, computerTool } from './computer-tool.js';
export { type TextEditorOptions, textEditorTool } from './text-editor.js';
export { ComputerToolset, type ComputerToolsetOptions } from './toolset.js';
