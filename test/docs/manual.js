// Reads the manual's examples, and runs them in a project that has computerd installed, as a reader would.
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { MAIN } from '../support/host.js';
import { scratchDirectory } from '../support/scratch.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter((path) =>
  path.endsWith('.md'),
);

/** A page's fenced blocks in these languages, in order. */
export function examplesOf(page, ...languages) {
  const blocks = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w*)\n(.*?)^```/gms);
  return [...blocks].filter(([, language]) => languages.includes(language)).map(([, , text]) => text);
}

const IMPORT = /^import .*\n/gm;

/** The pages take `client` and `bot` from the README's example. An example may declare its own. */
function programOf(example, { imports = '', given = {}, before = '', shows = 'null' }) {
  return `${imports}\n${example.match(IMPORT)?.join('') ?? ''}
    const client = (await import('computerd/client')).createClient();
    const bot = await client.open({ userId: 'ada', botId: 'writer' });
    ${Object.entries(given)
      .map(([name, value]) => `const ${name} = JSON.parse(${JSON.stringify(JSON.stringify(value))});`)
      .join('\n')}
    ${before}
    {
      ${example.replace(IMPORT, '')}
      console.log(\`\\n\${JSON.stringify(${shows})}\`);
    }
    client.close();`;
}

export class Project {
  directory = join(scratchDirectory(), 'project');
  #host;

  constructor(host) {
    this.#host = host;
    mkdirSync(join(this.directory, 'node_modules/.bin'), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(this.directory, '../node_modules'));
    symlinkSync(ROOT, join(this.directory, 'node_modules/computerd'));
    symlinkSync(MAIN, join(this.directory, 'node_modules/.bin/computerd'));
    this.write('package.json', '{ "type": "module" }');
  }

  write(name, content) {
    writeFileSync(join(this.directory, name), content);
  }

  read(name) {
    return readFileSync(join(this.directory, name));
  }

  /**
   * Type-checks an example and runs it. `imports`, `given` values and the code `before` supply what its page takes for
   * granted. Resolves to the value that the expression `shows` has after it.
   */
  async js(example, { env, ...context } = {}) {
    this.write('example.js', this.#here(programOf(example, context)));
    const options = '--noEmit --allowJs --checkJs --strict --noImplicitAny false --skipLibCheck --types node';
    await this.#run(join(ROOT, 'node_modules/.bin/tsc'), `${options} --module nodenext example.js`.split(' '));
    return JSON.parse((await this.#run(process.execPath, ['example.js'], env)).trimEnd().split('\n').at(-1));
  }

  /** Resolves to the output. The first command that fails is a failure. */
  sh(example, env) {
    return this.#run('bash', ['-euo', 'pipefail', '-c', this.#here(example)], env);
  }

  #here(text) {
    return text.replaceAll('127.0.0.1:7420', new URL(this.#host.url).host);
  }

  async #run(program, args, more) {
    const env = {
      PATH: `${join(this.directory, 'node_modules/.bin')}:${process.env.PATH}`,
      HOME: this.directory,
      npm_config_offline: 'true',
      npm_config_update_notifier: 'false',
      COMPUTERD_URL: this.#host.url,
      COMPUTERD_TOKEN: this.#host.token,
      ...more,
    };
    const running = promisify(execFile)(program, args, { cwd: this.directory, env });
    running.child.stdin.end();
    const { stdout } = await running.catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
    return stdout;
  }
}
