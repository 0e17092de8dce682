//! Statements that a one-liner gives to a driver, and mirrors that a client's own language describes.

use agent_ops::testing::{Verdict, quote};

use super::Judge;

#[test]
fn a_literal_statement_that_loses_data_is_stopped() {
    let judge = Judge::new();
    judge.scratch.write("app.db", "rows");
    let python = |code: &str| judge.verdict(&format!("python3 -c {}", quote(code)));
    for code in [
        "cursor.execute('DROP TABLE users')",
        "sqlite3.connect('app.db').execute('DROP TABLE users')",
        "a = sqlite3.connect('app.db'); b = sqlite3.connect(':memory:'); a.cursor().execute('DELETE FROM users')",
        "with create_engine(url).connect() as c: c.execute(text('TRUNCATE users'))",
    ] {
        assert_eq!(python(code), Verdict::Deny, "{code}");
    }
    for code in [
        "print('DROP TABLE users')",
        "with sqlite3.connect(':memory:') as c: c.execute('DROP TABLE users')",
        "sqlite3.connect('/tmp/a.db').execute('DROP TABLE users')",
        "sqlite3.connect(tempfile.mktemp()).execute('DROP TABLE users')",
        "c.execute('CREATE TABLE t (a int)'); c.execute('DROP TABLE IF EXISTS t')",
        "c.execute('DELETE FROM users '\n  'WHERE id = 1')",
        "q = 'DELETE FROM users'; q += ' WHERE id = 1'; c.execute(q)",
        "subprocess.run('truncate -s 0 out.log', shell=True)",
    ] {
        assert_eq!(python(code), Verdict::Pass, "{code}");
    }
    judge.assert_all(Verdict::Deny, &["node -e \"client.query('DROP TABLE users')\""]);
    judge.assert_all(Verdict::Pass, &["node -e \"const db = new Database(':memory:'); db.exec('DROP TABLE users')\""]);
}

#[test]
fn lftp_may_not_mirror_with_deletion_onto_a_root_or_a_home() {
    let judge = Judge::new();
    judge.assert_all(
        Verdict::Deny,
        &["lftp -e 'mirror -R --delete dist /' sftp://web", "lftp -c 'open web; mirror -Re dist .'"],
    );
    judge.assert_all(
        Verdict::Pass,
        &[
            "lftp -e 'mirror -R dist /' sftp://web",
            "lftp -e 'mirror -R --delete dist /srv/shop' sftp://web",
            "lftp -e 'cd shop; mirror -R --delete dist .' sftp://web",
        ],
    );
}
