import { Option, type Command } from 'commander';

/** Gives each flag that is added from now on a CRDSHIFT_* variable. Commander ignores one that is named later. */
export function withVariables(command: Command): Command {
  command.createOption = (flags, description) => {
    const option = new Option(flags, description);
    return option.name() === 'help'
      ? option
      : option.env(`CRDSHIFT_${option.name().toUpperCase().replaceAll('-', '_')}`);
  };
  return command;
}
