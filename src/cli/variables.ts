import { Option, type Command } from 'commander';

/** Gives each flag that is added from now on a CRDSHIFT_* variable. Commander ignores one that is set afterwards. */
export function withVariables(command: Command): Command {
  command.createOption = (flags, description) => {
    const option = new Option(flags, description);
    if (option.name() === 'help') return option;
    return option.env(`CRDSHIFT_${option.name().toUpperCase().replaceAll('-', '_')}`);
  };
  return command;
}
