import { InvalidArgumentError, type Command } from 'commander';

/** Adds the flags whose values `connect` in kube/client.ts takes. */
export function addClusterFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, then ~/.kube/config)')
    .option('--context <name>', 'the kubeconfig context to use (default: the current one)');
}

/** Adds the flags that say where to look for a version's dependents and clients. */
export function addSearchFlags(command: Command): Command {
  return command
    .option(
      '--dependents <kinds>',
      'where to look for objects that this kind owns: such as configmaps,deployments.apps, or none (default: everywhere)',
      parseKinds,
    )
    .option(
      '--audit-log <file>',
      "name each version's clients from this audit log; may be repeated",
      (file: string, earlier: readonly string[] | undefined) => [...(earlier ?? []), file],
    );
}

/** The kinds of repeated flags add up. */
function parseKinds(text: string, earlier: readonly string[] = []): readonly string[] {
  if (text === 'none') return earlier;
  const kinds = text.split(',').map((kind) => kind.trim());
  if (kinds.includes('')) throw new InvalidArgumentError('It must be none, or such as configmaps,deployments.apps.');
  return [...earlier, ...kinds];
}
