import type { Command } from 'commander';

/** Adds the flags whose values `connect` in kube/client.ts takes. */
export function addClusterFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, then ~/.kube/config)')
    .option('--context <name>', 'the kubeconfig context to use (default: the current one)');
}
