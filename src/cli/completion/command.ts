import type { Command } from 'commander';

/** Each asks `crdshift __complete WORDS`, so a script that has been saved stays right after an upgrade. */
const SCRIPTS = {
  bash: `_crdshift() {
  local line piece words=('') last=0 rest=\${COMP_LINE:0:COMP_POINT}
  # COMP_WORDS keeps a quoted name whole, but splits --flag=value and git:REF. Join what no blank parts.
  for piece in "\${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    [[ $rest == [[:blank:]]* ]] && words[++last]=''
    while [[ $rest == [[:blank:]]* ]]; do rest=\${rest:1}; done
    words[last]+=\${rest:0:\${#piece}}
    rest=\${rest:\${#piece}}
  done
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :4) compopt +o default 2> /dev/null ;;
      :0) ;;
      *) line=\${line%%$'\\t'*}; COMPREPLY+=("\${line#--*=}") ;;
    esac
  done <<< "$("\${1/#\\~/$HOME}" __complete "\${words[@]:1}" 2> /dev/null)"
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
