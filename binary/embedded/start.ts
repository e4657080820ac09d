// What the executable runs first. The command and each package are assets, and each is compiled when it is first needed.
import Module, { isBuiltin } from 'node:module';
import { getAsset } from 'node:sea';
import { assetOf, COMMAND_ASSET, urlOf } from './names.js';

/** Unlike node:vm, `_compile` gives the code a working `import()` without a warning. jiti needs it for a config's imports. */
type CompilingModule = Module & { _compile(code: string, filename: string): void };

const modules = new Map<string, Module>();

function load(asset: string): unknown {
  const known = modules.get(asset);
  if (known) return known.exports;
  const module = new Module(asset) as CompilingModule;
  module.require = (name: string): unknown => (isBuiltin(name) ? require(name) : load(assetOf(name)));
  module._compile(getAsset(asset, 'utf8'), urlOf(asset));
  modules.set(asset, module);
  return module.exports;
}

load(COMMAND_ASSET);
