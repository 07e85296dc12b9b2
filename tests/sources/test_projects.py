"""A project is a repository, with its sub-folders and worktrees."""

import pickle
import random
import shutil
import subprocess

import msgspec
import pytest

from extractor.store import database, projects
from extractor.transcript.projects import Project, Projects
from extractor.transcript.repositories import remote_name
from extractor.transcript.turns import Session
from tests.logs import CORRECTED, Talk, claude_code_records, write_jsonl

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git lays out the repositories")


def git(folder, *arguments):
    settings = ["-c", "user.name=Baker", "-c", "user.email=baker@example.org", "-c", "protocol.file.allow=always"]
    subprocess.run(["git", *settings, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def repository(folder):
    (folder / "api").mkdir(parents=True)
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


def worktree(main, folder):
    git(main, "worktree", "add", "--detach", folder)
    return folder


def session(folder, **fields):
    return Session("codex", "s", "/logs/s.jsonl", "label", str(folder), **fields)


def roots(*sessions):
    """Each session's root, by the identity that it was given when it was read."""
    known = Projects()
    placed = [known.place(each if isinstance(each, Session) else session(each)) for each in sessions]
    return [known.of(each.identity).root for each in placed]


@needs_git
def test_sub_folders_and_worktrees_are_the_main_checkout(home):
    shop = repository(home / "shop")
    folders = [shop / "api", shop / "deleted", worktree(shop, home / "dark"), worktree(shop, home / ".codex/w/1/x")]
    for folder in folders:
        placed = Projects().place(session(folder))
        assert (placed.root, placed.project, placed.folder) == (str(shop), "shop", str(folder))


@needs_git
def test_a_deleted_worktree_is_known_while_its_checkout_lists_it(home):
    shop = repository(home / "shop")
    beside, far = worktree(shop, home / "dark"), worktree(shop, home / "far/away")
    shutil.rmtree(beside)
    shutil.rmtree(far)
    assert roots(beside / "api") == [str(shop)]
    assert roots(far, shop) == [str(shop)] * 2


@needs_git
def test_a_removed_worktree_is_remembered(home):
    shop = repository(home / "shop")
    dark = worktree(shop, home / "dark")
    with database.opened(home / "state") as db:
        known = projects.load(db)
        known.place(session(dark))
        projects.save(db, pickle.loads(pickle.dumps(known)))
    git(shop, "worktree", "remove", dark)
    known = projects.remembered(home / "state")
    assert known.all() == [known.of(dark)] == [known.of("~/shop/api")] == [Project(str(shop), "shop")]
    assert {str(dark), str(shop)} <= known.aliases(str(shop))


@needs_git
def test_a_renamed_checkout_keeps_its_past(home):
    old = repository(home / "store")
    git(old, "remote", "add", "origin", "git@example.org:bakery/shop.git")
    known = Projects()
    known.place(session(old))
    old.rename(home / "shop")
    known = Projects(known.known)
    known.place(session(home / "shop"))
    assert known.of(old) == Project(str(home / "shop"), "shop")


@needs_git
@pytest.mark.parametrize("store", ["shop.git", "shop/.bare", "shop/.git"])
def test_the_main_branch_stands_in_for_a_bare_repositorys_checkout(home, store):
    git(home, "clone", "--bare", repository(home / "origin"), store)
    main, dark = (worktree(home / store, home / "shop" / name) for name in ("main", "dark"))
    assert Projects().of(dark) == Projects().of(main) == Project(str(main), "shop")


@needs_git
def test_a_submodule_is_a_project_of_its_own_in_every_worktree(home):
    shop = repository(home / "shop")
    git(shop, "submodule", "add", repository(home / "origin"), "vendor/till")
    git(shop, "commit", "-m", "Add the till")
    git(dark := worktree(shop, home / "dark"), "submodule", "update", "--init")
    till = shop / "vendor/till"
    assert roots(till, dark / "vendor/till", worktree(till, home / "fix"), shop) == [*[str(till)] * 3, str(shop)]


@needs_git
def test_repositories_of_dotfiles_swallow_nothing(home):
    for folder in (home, home / ".codex"):
        repository(folder)
    assert roots(home, home / "api", home / ".codex/worktrees/1/shop") == [str(home), str(home / "api"), "shop"]


@needs_git
def test_a_folder_of_repositories_is_not_their_project(home):
    folders = [home / "jobs", repository(home / "jobs/bakery"), repository(home / "jobs/garage"), home / "jobs/gone"]
    assert roots(*folders) == [str(folder) for folder in folders]


ELSEWHERE = [
    session("/Users/mira/code/shop/api"),
    session("/Users/mira/code/shop.worktrees/dark"),
    session("/Users/mira/code/shop/.claude/worktrees/dark/api"),
    session("/Users/mira/code/shop-dark-mode", branch="feat/dark-mode"),
    session("/Users/mira/.codex/worktrees/9c1e/shop/api"),
    session("/Users/mira/.t3/worktrees/shop/t3-1"),
    session("/Users/mira/.claude-worktrees/shop/calm-otter"),
    session("/Users/mira/conductor/workspaces/shop/oslo"),
    session("/Users/mira/worktrees/shop/feat/dark"),
    session("/home/mira/code/shop"),
    session("/Users/mira/old/store", remote="bakery/shop"),
    session("/Users/mira/code/shop", remote="bakery/shop"),
]
APART = [
    *(session(f"/Users/mira/{folder}") for folder in ("", "code", "bakery/api", "garage/api", "code/shop-admin")),
    session("/Users/mira/jobs", branch="HEAD"),
    session("/Users/mira/jobs/till", branch="main"),
    session("/Users/mira/code/shop/vendor/lib", remote="other/lib"),
    session("/Users/mira/.codex/worktrees/77/api"),
]


@pytest.mark.parametrize("seed", range(20))
def test_folders_that_were_never_here_are_placed_whatever_their_order(seed):
    sessions = random.Random(seed).sample(ELSEWHERE + APART, len(ELSEWHERE + APART))
    known = Projects()
    placed = {each: known.place(each) for each in sessions}
    assert {known.of(placed[each].identity).root for each in ELSEWHERE} == {"/Users/mira/code/shop"}
    assert len({known.place(each).root for each in placed.values()}) == len(APART) + 1


def test_any_mix_of_folders_gives_roots_that_are_their_own_project():
    parts = ["shop", "shop-x", "api", "worktrees", ".worktrees", "shop.worktrees", ".t3", "code", "\0"]
    for seed in range(200):
        pick, known = random.Random(seed), Projects()
        for _ in range(8):
            folder = pick.choice(["/Users/m/", "/home/m/", "C:\\"]) + "/".join(
                pick.choices(parts, k=pick.randint(1, 4))
            )
            known.place(
                session(folder, remote=pick.choice(["", "", "a/shop", "b/shop"]), branch=pick.choice(["", "x"]))
            )
        assert all(known.of(project.root) == project for project in known.all()), seed


def test_a_remote_tells_namesakes_apart():
    bakery, garage = (session(f"/Users/mira/{name}/api", remote=f"{name}/api") for name in ("bakery", "garage"))
    linked = session("/Users/mira/.codex/worktrees/77/api", remote="garage/api")
    assert roots(bakery, garage, linked) == [bakery.folder, garage.folder, garage.folder]


@pytest.mark.parametrize(
    "address",
    ["git@example.org:Bakery/shop.git", "https://mira:p/w@example.org/bakery/shop/?key=1", "/srv/bakery/shop"],
)
def test_a_remote_is_kept_without_its_password(address):
    assert remote_name(address) == "bakery/shop"


def test_an_openclaw_agents_project_is_its_workspace():
    known = Projects()
    known.place(Session("openclaw", "s", "/logs/s", "main", "/srv/anywhere", workspace="/srv/claw/workspace"))
    assert known.all() == [known.of("/srv/claw/workspace/memory")] == [Project("/srv/claw/workspace", "main")]


def test_the_folders_in_an_older_store_are_learnt(home):
    with database.opened(home / "state") as db:
        record = msgspec.json.encode({"tail": [{"session": session("/Users/mira/shop")}]}).decode()
        db.execute("INSERT INTO cursors VALUES ('/logs/s.jsonl', '', ?)", (record,))
        assert projects.load(db).of("/Users/mira/.codex/worktrees/1/shop").root == "/Users/mira/shop"


@needs_git
def test_an_excluded_project_stays_out_in_its_worktree(extractor, home):
    dark = worktree(repository(home / "shop"), home / "dark")
    log = write_jsonl(
        extractor.logs / "s.jsonl", ({**r, "cwd": str(dark)} for r in claude_code_records(Talk(CORRECTED)))
    )
    assert extractor.json("signals", "--since", "all")["hits"]
    extractor.config.write_text('exclude_projects = ["shop"]\n' + extractor.config.read_text())
    assert not extractor.json("signals", "--since", "all")["hits"]
    assert extractor.json("explain", f"{log}:5")["reasons"] == ["Its project is in `exclude_projects`."]


@needs_git
def test_clones_of_one_remote_are_one_project(home):
    addresses = {
        "shop": "git@forge.test:ann/shop.git",
        "review/shop-2": "https://ann:word@forge.test:443/Ann/shop",
        "elsewhere/shop": "git@other.test:ann/shop.git",
    }
    for folder, address in addresses.items():
        git(repository(home / folder), "remote", "add", "origin", address)
    known = Projects()
    for folder in reversed(addresses):
        known.place(session(home / folder))
    assert [known.of(home / folder).root for folder in addresses] == [
        str(home / "shop"),
        str(home / "shop"),
        str(home / "elsewhere/shop"),
    ]
    assert known.clone_of(home / "review/shop-2") == str(home / "review/shop-2")
