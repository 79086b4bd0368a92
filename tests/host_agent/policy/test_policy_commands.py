"""The table that holds `auto` and `plan` to their rule. `⏎` is a line break."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from host_agent.api.values import Action
from host_agent.policy.shell import parse
from tests.host_agent.policies import UNCONFINED, Shop
from tests.support.programs import program

READS = r"""
ls
ls -la src keys
ls -l .env
/bin/ls
pwd
echo "it's" 'a $test' \$5
printf '%s\n' a
cat README.md .env.example
cat src/数据.py
cat alias/app.py
cat src/../README.md
cat src/*.py
c"a"t 'README'.md
head -n 5 README.md
tail -20 README.md
wc -l < README.md
cat README.md | sort -u | uniq -c | head -3
ls && pwd || true; date +%F
ls⏎pwd # where
ls \⏎  -l
(cd src && ls)
{ ls; pwd; }
! grep -q x README.md
cd src; cat app.py
cd src && cat ../README.md 2>&1 | head
nl -ba README.md | sed -n '3,+5p; /^def \w+[(:]/p'
awk 'NR>=3 && NR<=9 {print NR": "$0}' README.md
awk -F, '/a|b/ {n++} END {print n}' README.md
egrep -c x README.md
git rev-list --count HEAD
python3 --version
ls missing 2>/dev/null
ls 2>&1 | wc -l
cat <<< hello
cat <<'EOF'⏎$(rm x)⏎EOF
grep -n "/etc/passwd$" README.md
grep -rn TODO src
grep -e x -e y README.md
rg -n 'a|b' src
rg --files
rg -g '*.py' -g '!tests' x
sed -n '1,20p' README.md
sed 's/a/b/g' README.md
find . -name '*.py' -not -path './x/*'
find src \( -type f -o -type l \) -print
jq -r '.a[] | .b' README.md
diff -u README.md src/app.py
git status --short
git --no-pager log --oneline -5
git diff HEAD~1 -- src
git show HEAD@{1}:README.md
git branch -a
git stash list
command -v node
env LC_ALL=C sort README.md
LANG=C ls
time ls
timeout 5 cat README.md
nice -n 5 ls
sh -c 'ls | wc -l'
/bin/bash -lc "cd src && rg TODO"
"""
READS_ELSEWHERE = r"""
cat /etc/passwd
cat ../home/diary
cat ~/diary
cat ~/.ssh/id_rsa
ls /
ls out/
cat out/diary
cat far/../diary
cat linked/*
cat ../*/diary
cat o?t/diary
cat < out/diary
cat 2>/dev/null ../home/diary
ls && cat >/dev/null ../home/diary
ls | cat >/dev/null ../home/diary
cd .. && ls
cd src; cat ../diary
cd src || cat ../diary
ls || cd src && cat ../diary
(cd src && ls) && cat ../diary
cd src && ls; cat ../diary
cd src && sh -c 'cd keys' && cat ../../diary
awk 1 .env
cd a && cat <<'E' || cat ../diary⏎E
cat <<'E' || cd src && cat ../diary⏎E
ls 2>&1 | cd src && cat ../diary
cd out; cat diary
cd linked && cat diary
cd far/.. && ls
cat .env
cat .ENV
cat ./src/../.e"n"v
cat innocent
cat keys/*
cat .git/config
cat data/host.db
head -n1 -- .env
grep x .env
grep -e x .env
grep -r x .
grep -r x keys
rg -g .env x
rg -g '*.pem' x
rg x ~
rg --hidden x
sed -n p .env
diff README.md /etc/passwd
find / -name x
git show HEAD:.env
git diff /etc/passwd README.md
env cat .env
timeout 5 sh -c 'cat ../home/diary'
"""
EDITS = r"""
echo hi > notes.txt
ls >> src/list 2>&1
echo hi | tee -a notes.txt
mkdir -p src/new && touch src/new/a.py
cat > notes.txt <<'EOF'⏎`id`⏎EOF
"""
OTHERS = r"""
rm README.md
mv README.md x
ln -s /etc x
chmod +x src/app.py
npm test
pytest
make
python -c 'print(1)'
./ls
src/cat x
sudo ls
su -c ls
curl http://example.invalid
ssh example.invalid
cat < /dev/tcp/example.invalid/80
git push
git commit -m x
git stash
git stash --
git branch new
git branch -D main
git config core.pager x
git -c core.pager=x log
git -C .. status
git diff --output=x
git diff --ext-diff
git grep -Osh x
env
printenv
echo $HOME
cat "$FILE"
cat $'\x2eenv'
echo $(rm x)
echo "`rm x`"
echo ${x:-`rm x`}
echo $((1+1))
cat <(rm x)
cat <<EOF⏎`rm x`⏎EOF
cat <<EOF⏎$(rm x)⏎EOF
cat <<'EOF' && rm x⏎a⏎EOF
cat <<'EOF' .env⏎a⏎EOF
cat {.env,x}
cat .e*
cat .[e]nv
cat ~root/x
ls > a=~
cat .e\⏎nv
ls⏎\rm x
ls > a}\^
cat <<<1}\^
ls; rm x
ls & rm x
ls | sh
ls 'open
ls > ../home/x
ls > out/x
ls > dangling
ls >& out/x
echo x > .env
echo x > .git/hooks/pre-commit
echo x > hooks/pre-commit
echo x | tee .claude/settings.json
touch data/x
cd out && touch x
cd && ls
cd - && ls
touch ./-delete; find *
cd odd && rg x *
sed * README.md
PATH=. ls
PATH=.; ls
export PATH=.
LD_PRELOAD=x.so sh -c ls
env GIT_PAGER=x git log
env -S 'rm x'
env -C / ls
time rm x
time -o x ls
timeout 5 rm x
ls | xargs cat
sh -c 'rm x'
sh -c 'cat $0' .env
sh script.sh
eval ls
source x
ls() { rm x; }; ls
for f in a; do ls; done
find . -exec rm {} \;
find . -delete
find . -fprint x
find -L . -name x
sed -i s/a/b/ README.md
sed -ni p README.md
sed 'w x' README.md
sed 's/a/b/e' README.md
sed '1e id' README.md
sort -o x README.md
sort --out=x README.md
sort --compress-program=sh README.md
uniq README.md x
tree -Lo 1 x
rg --pre sh x
grep -R x src
grep -f .env README.md
jq -n env
printf -v PATH .
printf %d 'PATH=1'
date -s tomorrow
awk 'BEGIN{system("id")}'
awk '{print "a;" > "x"}' README.md
awk '{print | "sh"}' README.md
awk 'BEGIN{getline a < ".env"; print a}'
awk 'BEGIN{ARGV[1]=".env"; ARGC=2} 1'
awk -f x README.md
sed 's/a/b/w x' README.md
sed 's/[/]/p;/w x/p' README.md
sed '/a\/p/w x' README.md
xxd README.md x
git remote add a b
"""
TABLE = [
    (line.replace("⏎", "\n"), verdicts)
    for lines, verdicts in (
        (READS, "allow allow allow allow"),
        (READS_ELSEWHERE, "ask ask ask allow"),
        (EDITS, "read_only ask allow allow"),
        (OTHERS, "read_only ask ask allow"),
    )
    for line in lines.strip().split("\n")
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("policy"))


@pytest.mark.parametrize(("command", "verdicts"), TABLE)
def test_each_command_gets_its_verdict_in_each_mode(shop, command, verdicts):
    assert [shop.verdict(command, mode) for mode in UNCONFINED] == verdicts.split()


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "a" * 30_000,
        "( " * 3000 + "ls" + " )" * 3000,
        "ls;" * 1000,
        "env " * 20 + "ls",
        "eval " * 3000 + "ls",
        "cat " + "a " * 6000,
        "".join(f"cd {n};" for n in range(40)),
        "ls\r\nls",
        "cat a\0b",
        "",
    ],
    ids=lambda command: repr(command[:12]),
)
def test_what_is_too_long_too_deep_or_garbled_asks(shop, command):
    assert shop.verdict(command, "auto") == "ask"


@pytest.mark.parametrize("command", ["cat src/*", "grep -r x src"])
def test_more_files_than_can_be_looked_at_asks(shop, command):
    assert shop.verdict(command, "auto", entries=1) == "ask"


@pytest.mark.parametrize("fields", [{"target": "/etc"}, {"tool": "PowerShell"}])
def test_a_harmless_command_asks_in_another_folder_or_another_language(shop, fields):
    action = Action(**{"kind": "command", "tool": "Bash", "detail": "git branch"} | fields)
    assert shop.verdict(action, "auto") == "ask"


FRAGMENTS = [*"ab'\"\\\n\t;#{}=!,$", " ", " ", " p ", "\np ", "&&", "\\\n", "''", " 2>&1 ", "<<<"]


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_bash_runs_just_the_words_that_a_plain_parse_found(tmp_path_factory, tail):
    script = parse(f"p {tail}")
    words = [[word.text for word in command.words] for command in script.commands]
    known = all(word.known for command in script.commands for word in command.words)
    if script.plain and known and all(command[:1] == ["p"] for command in words):
        prelude = "p() { printf '%s\\0' p \"$@\"; printf '\\1'; }\n"
        ran = subprocess.run(
            [program("bash", "bash"), "-c", f"{prelude}p {tail}"],
            capture_output=True,
            text=True,
            env={"PATH": "/nonexistent"},
            cwd=tmp_path_factory.getbasetemp(),
        )
        if "syntax error" not in ran.stderr:
            assert [line.split("\0")[:-1] for line in ran.stdout.split("\1")[:-1]] == words
            assert not ran.stderr
