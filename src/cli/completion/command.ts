import type { Command } from 'commander';

/** Each asks `crdshift __complete WORDS`, so a script that has been saved stays right after an upgrade. */
const SCRIPTS = {
  bash: `_crdshift() {
  local line words
  # COMP_WORDS would split --flag=value and git:REF.
  read -ra words <<< "\${COMP_LINE:0:COMP_POINT}"
  [[ \${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :4) compopt +o default 2> /dev/null ;;
      :0) ;;
      *) line=\${line%%$'\\t'*}; COMPREPLY+=("\${line#--*=}") ;;
    esac
  done <<< "$("$1" __complete "\${words[@]:1}" 2> /dev/null)"
}
complete -o default -F _crdshift crdshift`,

  zsh: `#compdef crdshift
_crdshift() {
  local -a lines
  lines=("\${(@f)$("\${words[1]}" __complete "\${(@)words[2,CURRENT]}" 2> /dev/null)}")
  if [[ \${lines[-1]} == :0 ]]; then
    compset -P '--*='
    _files
  else
    lines=("\${(@)lines[1,-2]/$'\\t'/:}")
    _describe crdshift lines
  fi
}
if [[ \${funcstack[1]} == _crdshift ]]; then _crdshift; else compdef _crdshift crdshift; fi`,

  fish: `function __crdshift_complete
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l lines ($words[1] __complete $words[2..] "$current" 2> /dev/null)
  if test "$lines[-1]" = :0
    __fish_complete_path "$current"
  else
    string match -v :4 -- $lines
  end
end
complete -c crdshift -f -a '(__crdshift_complete)'`,
};

export default function (command: Command): void {
  command
    .addArgument(command.createArgument('<shell>', 'the shell').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      `
Examples:
  eval "$(crdshift completion bash)"    # in ~/.bashrc
  eval "$(crdshift completion zsh)"     # in ~/.zshrc, after compinit
  crdshift completion fish > ~/.config/fish/completions/crdshift.fish`,
    )
    .action((shell: keyof typeof SCRIPTS) => console.log(SCRIPTS[shell]));
}
