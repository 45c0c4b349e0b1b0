SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA crumbfs;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE crumbfs.cells (
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    start bigint NOT NULL,
    seq bigint NOT NULL,
    at bigint NOT NULL,
    value bytea NOT NULL
);
ALTER TABLE ONLY crumbfs.cells ALTER COLUMN name SET STATISTICS 0;
ALTER TABLE ONLY crumbfs.cells ALTER COLUMN value SET STATISTICS 0;
CREATE TABLE crumbfs.changes (
    "position" bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    edit text NOT NULL COLLATE pg_catalog."C",
    seen text NOT NULL COLLATE pg_catalog."C",
    value bytea
);
ALTER TABLE ONLY crumbfs.changes ALTER COLUMN name SET STATISTICS 0;
ALTER TABLE ONLY crumbfs.changes ALTER COLUMN value SET STATISTICS 0;
CREATE TABLE crumbfs.claimants (
    name text NOT NULL COLLATE pg_catalog."C",
    place text NOT NULL COLLATE pg_catalog."C",
    task bigint NOT NULL
);
CREATE TABLE crumbfs.commits (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    origin text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    actor text NOT NULL COLLATE pg_catalog."C",
    host text NOT NULL COLLATE pg_catalog."C",
    tree text NOT NULL COLLATE pg_catalog."C",
    branch text COLLATE pg_catalog."C",
    revision text COLLATE pg_catalog."C",
    verb text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    undoes text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY crumbfs.commits ALTER COLUMN subject SET STATISTICS 0;
CREATE TABLE crumbfs.forks (
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    heads text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY crumbfs.forks ALTER COLUMN name SET STATISTICS 0;
CREATE TABLE crumbfs.leases (
    task bigint NOT NULL,
    renewed bigint NOT NULL,
    uptime text COLLATE pg_catalog."C"
);
CREATE TABLE crumbfs.links (
    target bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    source bigint NOT NULL
);
CREATE TABLE crumbfs.meta (
    name text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE crumbfs.problems (
    id bigint NOT NULL,
    at bigint NOT NULL,
    task bigint,
    path text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    cause text NOT NULL COLLATE pg_catalog."C",
    fix text NOT NULL COLLATE pg_catalog."C",
    draft bytea
);
ALTER TABLE ONLY crumbfs.problems ALTER COLUMN path SET STATISTICS 0;
ALTER TABLE ONLY crumbfs.problems ALTER COLUMN cause SET STATISTICS 0;
ALTER TABLE ONLY crumbfs.problems ALTER COLUMN fix SET STATISTICS 0;
ALTER TABLE ONLY crumbfs.problems ALTER COLUMN draft SET STATISTICS 0;
CREATE TABLE crumbfs.queue (
    number bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    deferred_until bigint,
    ready_from bigint,
    lease bigint,
    is_watched bigint NOT NULL,
    priority bigint NOT NULL,
    is_unsequenced bigint NOT NULL,
    sequence bigint NOT NULL,
    minutes bigint,
    is_waiting bigint NOT NULL,
    paused_until bigint,
    children_wait bigint,
    children_pause bigint
);
CREATE TABLE crumbfs.queue_totals (
    id bigint NOT NULL,
    revision bigint NOT NULL,
    open bigint NOT NULL,
    in_progress bigint NOT NULL,
    waiting bigint NOT NULL,
    blocked bigint NOT NULL,
    paused bigint NOT NULL,
    ready bigint NOT NULL,
    minutes bigint NOT NULL,
    unestimated bigint NOT NULL
);
CREATE TABLE crumbfs.scratch (
    folder text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    at bigint NOT NULL,
    value bytea NOT NULL
);
ALTER TABLE ONLY crumbfs.scratch ALTER COLUMN name SET STATISTICS 0;
ALTER TABLE ONLY crumbfs.scratch ALTER COLUMN value SET STATISTICS 0;
CREATE TABLE crumbfs.session_claims (
    task bigint NOT NULL,
    since bigint NOT NULL,
    session text NOT NULL COLLATE pg_catalog."C",
    owns bigint NOT NULL
);
CREATE TABLE crumbfs.sessions (
    name text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    liveness text NOT NULL COLLATE pg_catalog."C",
    machine text NOT NULL COLLATE pg_catalog."C",
    boot text NOT NULL COLLATE pg_catalog."C",
    seen bigint NOT NULL,
    details text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE crumbfs.tallies (
    name text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);
CREATE TABLE crumbfs.tasks (
    number bigint NOT NULL,
    stage text NOT NULL COLLATE pg_catalog."C",
    alias text COLLATE pg_catalog."C",
    card text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY crumbfs.tasks ALTER COLUMN alias SET STATISTICS 0;
ALTER TABLE ONLY crumbfs.tasks ALTER COLUMN card SET STATISTICS 0;
COPY crumbfs.cells (scope, name, start, seq, at, value) FROM stdin;
task/1	alias	0	1	1798544060219	\\x6f6c64
task/1	id	0	1	1798544060219	\\x6238333966623866646531343863633835306232363537383564643732666532
task/1	task.md	0	1	1798544060219	\\x4f6c6420776f726b0a
task/1	state	0	3	1798544060249	\\x7b22737461747573223a22646f6e65222c226172636869766564223a747275657d
task/2	alias	0	4	1798544060266	\\x7369676e696e67
task/2	id	0	4	1798544060266	\\x3030353264383665313766313866323335626662383535653531373631666437
task/2	task.md	0	4	1798544060266	\\x4164642072657175657374207369676e696e670a
task/2	estimate	0	4	1798544060266	\\x31682033306d
task/2	labels/api	0	4	1798544060266	\\x
task/2	labels/auth	0	4	1798544060266	\\x
task/2	priority	0	4	1798544060266	\\x31
task/2	type	0	4	1798544060266	\\x66656174757265
task/3	id	0	5	1798544060285	\\x3734646166343834386338323132373764653937663132613633353338626235
task/3	task.md	0	5	1798544060285	\\x546573742064656c69766572790a
task/3	defer-until	0	5	1798544060285	\\x323039392d30312d33315430303a30303a30305a
task/3	needs/2	0	5	1798544060285	\\x
task/3	related/1	0	5	1798544060285	\\x
task/3	sequence	0	5	1798544060285	\\x35
task/4	alias	0	6	1798544060303	\\x6461746564
task/4	id	0	6	1798544060303	\\x3865303236663331396132636361626137373562396130303132323738663834
task/4	due	0	7	1798544060318	\\x323039392d30312d3331
task/4	estimate	0	7	1798544060318	\\x31682033306d
task/4	parent	0	7	1798544060318	\\x33
task/4	spelling/due	0	7	1798544060318	\\x323039392d30312d3331
task/4	spelling/task.md	0	7	1798544060318	\\x7b22647565223a5b22323039392d30312d3331225d2c22657374696d617465223a5b2231682033306d225d2c22706172656e74223a5b2233225d7d
task/4	task.md	0	7	1798544060318	\\x2d2d2d0d0a457374696d6174653a2039300d0a6475653a20323039392f30312f33310d0a706172656e743a20330d0a2d2d2d0d0a232044617465640d0a
task/5	alias	0	8	1798544060338	\\x7661677565
task/5	id	0	8	1798544060338	\\x3735376135323039616265363062343832356137356136653732306666626466
task/5	due	0	9	1798544060353	\\x323032362d31322d3330
task/5	spelling/due	0	9	1798544060353	\\x323032362d31322d3330
task/5	spelling/task.md	0	9	1798544060353	\\x7b22647565223a5b22323032362d31322d3330225d7d
task/5	task.md	0	9	1798544060353	\\x2d2d2d0a6475653a20323032362d31322d33300a2d2d2d0a56616775650a
task/5	state	0	10	1798544060368	\\x7b22737461747573223a22626c6f636b6564222c22726561736f6e223a226f6e207468652076656e646f72227d
task/5	spelling/status	0	10	1798544060368	\\x7b226f66223a22626c6f636b6564206f6e207468652076656e646f725c6e222c2274657874223a22426c6f636b65643a206f6e207468652076656e646f725c6e227d
task/2	state	0	11	1798544060386	\\x7b22737461747573223a22696e5f70726f6772657373222c22686f6c646572223a7b226e616d65223a225a6fc3ab222c2274726565223a222f7372762f666c656574222c22686f7374223a226c6170746f70222c226f726967696e223a2234643231313932356362333234316166222c2273696e6365223a22323032362d31322d32395431313a33343a32302e3338365a222c226c65617365223a313830307d2c227761735f636c61696d6564223a747275657d
context	task_#2_progress	0	12	1798544060398	\\x444f4e453a206b6579730a4e4f573a20626f64790a
task/2	notes	0	13	1798544060411	\\x484d41432c206e6f74205253410a
context	binary	0	14	1798544060423	\\xff00
memory	the-vendor-signs-before-it-compresses.md	0	19	1798544060509	\\x2d2d2d0a6e616d653a207468652d76656e646f722d7369676e732d6265666f72652d69742d636f6d707265737365730a6465736372697074696f6e3a205468652076656e646f72207369676e73206265666f726520697420636f6d707265737365730a747970653a2070726f6a6563740a2d2d2d0a0a5468652076656e646f72207369676e73206265666f726520697420636f6d707265737365730a
memory	MEMORY.md	0	19	1798544060509	\\x2d205b7468652d76656e646f722d7369676e732d6265666f72652d69742d636f6d707265737365735d287468652d76656e646f722d7369676e732d6265666f72652d69742d636f6d707265737365732e6d642920e28094205468652076656e646f72207369676e73206265666f726520697420636f6d707265737365730a
config	grace	0	20	1798544060521	\\x32306d
task/6	id	0	21	1798544060532	\\x6565313764316639386233353133623866666430356165626530623132336138
task/6	task.md	0	21	1798544060532	\\x447565206279206120666c61670a
task/6	due	0	21	1798544060532	\\x323039392d30322d3031
\.
COPY crumbfs.changes ("position", scope, name, edit, seen, value) FROM stdin;
16777216	task/1	alias	set		\\x6f6c64
16777217	task/1	id	set		\\x6238333966623866646531343863633835306232363537383564643732666532
16777218	task/1	task.md	set		\\x4f6c6420776f726b0a
33554432	context	task_#1_progress	set		\\x444f4e453a20616c6c206f662069740a
33554433	task/1	state	set		\\x7b22737461747573223a22696e5f70726f6772657373227d
50331648	context	task_#1_progress	delete	000663c42bd2bcf8a191f30a418192dc	\N
50331649	task/1	state	set	000663c42bd2bcf8a191f30a418192dc	\\x7b22737461747573223a22646f6e65222c226172636869766564223a747275657d
67108864	task/2	alias	set		\\x7369676e696e67
67108865	task/2	id	set		\\x3030353264383665313766313866323335626662383535653531373631666437
67108866	task/2	task.md	set		\\x4164642072657175657374207369676e696e670a
67108867	task/2	estimate	set		\\x31682033306d
67108868	task/2	labels/api	set		\\x
67108869	task/2	labels/auth	set		\\x
67108870	task/2	priority	set		\\x31
67108871	task/2	type	set		\\x66656174757265
83886080	task/3	id	set		\\x3734646166343834386338323132373764653937663132613633353338626235
83886081	task/3	task.md	set		\\x546573742064656c69766572790a
83886082	task/3	defer-until	set		\\x323039392d30312d33315430303a30303a30305a
83886083	task/3	needs/2	set		\\x
83886084	task/3	related/1	set		\\x
83886085	task/3	sequence	set		\\x35
100663296	task/4	alias	set		\\x6461746564
100663297	task/4	id	set		\\x3865303236663331396132636361626137373562396130303132323738663834
117440512	task/4	due	set		\\x323039392d30312d3331
117440513	task/4	estimate	set		\\x31682033306d
117440514	task/4	parent	set		\\x33
117440515	task/4	spelling/due	set		\\x323039392d30312d3331
117440516	task/4	spelling/task.md	set		\\x7b22647565223a5b22323039392d30312d3331225d2c22657374696d617465223a5b2231682033306d225d2c22706172656e74223a5b2233225d7d
117440517	task/4	task.md	set		\\x2d2d2d0d0a457374696d6174653a2039300d0a6475653a20323039392f30312f33310d0a706172656e743a20330d0a2d2d2d0d0a232044617465640d0a
134217728	task/5	alias	set		\\x7661677565
134217729	task/5	id	set		\\x3735376135323039616265363062343832356137356136653732306666626466
150994944	task/5	due	set		\\x323032362d31322d3330
150994945	task/5	spelling/due	set		\\x323032362d31322d3330
150994946	task/5	spelling/task.md	set		\\x7b22647565223a5b22323032362d31322d3330225d7d
150994947	task/5	task.md	set		\\x2d2d2d0a6475653a20323032362d31322d33300a2d2d2d0a56616775650a
167772160	task/5	state	set		\\x7b22737461747573223a22626c6f636b6564222c22726561736f6e223a226f6e207468652076656e646f72227d
167772161	task/5	spelling/status	set		\\x7b226f66223a22626c6f636b6564206f6e207468652076656e646f725c6e222c2274657874223a22426c6f636b65643a206f6e207468652076656e646f725c6e227d
184549376	task/2	state	set		\\x7b22737461747573223a22696e5f70726f6772657373222c22686f6c646572223a7b226e616d65223a225a6fc3ab222c2274726565223a222f7372762f666c656574222c22686f7374223a226c6170746f70222c226f726967696e223a2234643231313932356362333234316166222c2273696e6365223a22323032362d31322d32395431313a33343a32302e3338365a222c226c65617365223a313830307d2c227761735f636c61696d6564223a747275657d
201326592	context	task_#2_progress	set		\\x444f4e453a206b6579730a4e4f573a20626f64790a
218103808	task/2	notes	append		\\x484d41432c206e6f74205253410a
234881024	context	binary	set		\\xff00
251658240	context	purged-a7414e163aeede71	erased		\N
268435456	context	purged-a7414e163aeede71	delete	000663c42bd5c268abc732636bb24744	\N
285212672	context	undone	set		\\x780a
301989888	context	undone	delete	000663c42bd69170394015a9b9567fa4	\N
318767104	memory	the-vendor-signs-before-it-compresses.md	set		\\x2d2d2d0a6e616d653a207468652d76656e646f722d7369676e732d6265666f72652d69742d636f6d707265737365730a6465736372697074696f6e3a205468652076656e646f72207369676e73206265666f726520697420636f6d707265737365730a747970653a2070726f6a6563740a2d2d2d0a0a5468652076656e646f72207369676e73206265666f726520697420636f6d707265737365730a
318767105	memory	MEMORY.md	append		\\x2d205b7468652d76656e646f722d7369676e732d6265666f72652d69742d636f6d707265737365735d287468652d76656e646f722d7369676e732d6265666f72652d69742d636f6d707265737365732e6d642920e28094205468652076656e646f72207369676e73206265666f726520697420636f6d707265737365730a
335544320	config	grace	set		\\x32306d
352321536	task/6	id	set		\\x6565313764316639386233353133623866666430356165626530623132336138
352321537	task/6	task.md	set		\\x447565206279206120666c61670a
352321538	task/6	due	set		\\x323039392d30322d3031
\.
COPY crumbfs.claimants (name, place, task) FROM stdin;
zoë	laptop:/srv/fleet	2
\.
COPY crumbfs.commits (seq, id, origin, at, actor, host, tree, branch, revision, verb, subject, undoes) FROM stdin;
1	000663c42bd27e78ea343864d4360c32	4d211925cb3241af	1798544060219	agent	laptop	/srv/fleet	main	\N	created	#1	
2	000663c42bd2bcf8a191f30a418192dc	4d211925cb3241af	1798544060235	agent	laptop	/srv/fleet	main	\N	saved	tasks/1/progress; started #1	
3	000663c42bd2f3a88ccf9aa6ef2ae0bd	4d211925cb3241af	1798544060249	agent	laptop	/srv/fleet	main	\N	archived	#1 as done	
4	000663c42bd3361010e1ac12af609c6f	4d211925cb3241af	1798544060266	agent	laptop	/srv/fleet	main	\N	created	#2	
5	000663c42bd38048d668fb17992ab2f7	4d211925cb3241af	1798544060285	agent	laptop	/srv/fleet	main	\N	created	#3	
6	000663c42bd3c69858bcbda09d1c80b8	4d211925cb3241af	1798544060303	agent	laptop	/srv/fleet	main	\N	created	#4 dated	
7	000663c42bd4013061e1feb5039f40d2	4d211925cb3241af	1798544060318	agent	laptop	/srv/fleet	main	\N	saved	tasks/4/task.md	
8	000663c42bd44f50f4efd80a871d63cd	4d211925cb3241af	1798544060338	agent	laptop	/srv/fleet	main	\N	created	#5 vague	
9	000663c42bd489e80fab327c3f5d0c65	4d211925cb3241af	1798544060353	agent	laptop	/srv/fleet	main	\N	saved	tasks/5/task.md	
10	000663c42bd4c480124408777ac032b9	4d211925cb3241af	1798544060368	agent	laptop	/srv/fleet	main	\N	blocked	#5	
11	000663c42bd50ad0c50574f59104cdad	4d211925cb3241af	1798544060386	Zoë	laptop	/srv/fleet	main	\N	claimed	#2	
12	000663c42bd539b0d6b8598dfee720c7	4d211925cb3241af	1798544060398	agent	laptop	/srv/fleet	main	\N	saved	tasks/2/progress	
13	000663c42bd56c787c0144bb6451278d	4d211925cb3241af	1798544060411	agent	laptop	/srv/fleet	main	\N	appended	to tasks/2/notes	
14	000663c42bd59b587b19bd15190d2808	4d211925cb3241af	1798544060423	agent	laptop	/srv/fleet	main	\N	saved	context/binary	
15	000663c42bd5c268abc732636bb24744	4d211925cb3241af	1798544060433	agent	laptop	/srv/fleet	main	\N	saved	(purged)	
16	000663c42bd5f1486327393bc3ae26f4	4d211925cb3241af	1798544060445	agent	laptop	/srv/fleet	main	\N	purged	a file in context	
17	000663c42bd69170394015a9b9567fa4	4d211925cb3241af	1798544060486	agent	laptop	/srv/fleet	main	\N	saved	context/undone	
18	000663c42bd6b8800746844b70ab8ee2	4d211925cb3241af	1798544060496	agent	laptop	/srv/fleet	main	\N	undid	17 (saved context/undone)	000663c42bd69170394015a9b9567fa4
19	000663c42bd6eb48a158ad08838f4893	4d211925cb3241af	1798544060509	agent	laptop	/srv/fleet	main	\N	saved	memory/the-vendor-signs-before-it-compresses.md	
20	000663c42bd71a28b38203e53e84111c	4d211925cb3241af	1798544060521	agent	laptop	/srv/fleet	main	\N	set	grace to 20m	
21	000663c42bd74520c118e185318d0294	4d211925cb3241af	1798544060532	agent	laptop	/srv/fleet	main	\N	created	#6	
\.
COPY crumbfs.forks (scope, name, heads) FROM stdin;
\.
COPY crumbfs.leases (task, renewed, uptime) FROM stdin;
2	1798544060549	{"clock":"23a75042-d178-44d1-b417-f38eb8eab613 time:[4026531834]","millis":5859191}
\.
COPY crumbfs.links (target, kind, source) FROM stdin;
2	needs	3
1	related	3
3	parent	4
\.
COPY crumbfs.meta (name, value) FROM stdin;
format	3
index	3
origin	4d211925cb3241af
sessions	1
hook claude	1798544060549
\.
COPY crumbfs.problems (id, at, task, path, outcome, cause, fix, draft) FROM stdin;
1	1798544060578	2	tasks/2/estimate	refused	"a refused draft" is not an estimate	write it like 45m, 2h or 1h 30m	\\x6120726566757365642064726166740a
\.
COPY crumbfs.queue (number, status, deferred_until, ready_from, lease, is_watched, priority, is_unsequenced, sequence, minutes, is_waiting, paused_until, children_wait, children_pause) FROM stdin;
3	waiting	4073500800000	\N	\N	0	2	0	5	\N	1	\N	1	4073500800000
4	waiting	\N	\N	\N	0	2	1	0	90	1	4073500800000	\N	\N
5	blocked	\N	\N	\N	1	2	1	0	\N	0	\N	\N	\N
2	in-progress	\N	-9223372036854775808	1800	1	1	1	0	90	0	\N	\N	\N
6	open	\N	-9223372036854775808	\N	0	2	1	0	\N	0	\N	\N	\N
\.
COPY crumbfs.queue_totals (id, revision, open, in_progress, waiting, blocked, paused, ready, minutes, unestimated) FROM stdin;
1	12	1	1	2	1	0	1	180	3
\.
COPY crumbfs.scratch (folder, name, at, value) FROM stdin;
tasks/2	progress~	1798544060566	\\x6120736372617463682066696c650a
\.
COPY crumbfs.session_claims (task, since, session, owns) FROM stdin;
2	1798544060386	claude-bd68	0
\.
COPY crumbfs.sessions (name, id, liveness, machine, boot, seen, details) FROM stdin;
claude-bd68	claude:frozen	live	laptop 3d1219c7c4c5404aaa1f6d2a48adfda4	23a75042-d178-44d1-b417-f38eb8eab613	1798544060549	{"name":"claude-bd68","host":"claude","id":"frozen","other_ids":[],"labels":[],"parent":null,"tree":"/srv/fleet","machine":{"name":"laptop 3d1219c7c4c5404aaa1f6d2a48adfda4","boot":"23a75042-d178-44d1-b417-f38eb8eab613","namespace":"pid:[4026531836] time:[4026531834]"},"processes":[],"candidates":[{"pid":20346,"started":585787,"command":"bash"},{"pid":20194,"started":585752,"command":"bash"},{"pid":20122,"started":577210,"command":"bash"},{"pid":20121,"started":577210,"command":"bash"},{"pid":1921,"started":2481,"command":"bash"},{"pid":1920,"started":2480,"command":"memfd:sealed-24"},{"pid":1,"started":13,"command":"process_api"}],"liveness":"live","seen":"2026-12-29T11:34:20.549Z","calls":[],"is_in_turn":true,"told":{"head":21,"tasks":[2],"awaited":[],"pending_problems":[],"resume":null}}
\.
COPY crumbfs.tallies (name, total) FROM stdin;
done	1
archived	1
\.
COPY crumbfs.tasks (number, stage, alias, card) FROM stdin;
1	archived	old	{"id":1,"alias":"old","state":{"status":"done","archived":true},"gist":"Old work","priority":2}
3	outstanding	\N	{"id":3,"state":{"status":"open"},"gist":"Test delivery","priority":2,"sequence":5,"defer_until":"2099-01-31T00:00:00Z","needs":[2],"related":[1]}
4	outstanding	dated	{"id":4,"alias":"dated","state":{"status":"open"},"gist":"Dated","estimate":5400,"priority":2,"parent":3,"added":{"due":["2099-01-31"]}}
5	outstanding	vague	{"id":5,"alias":"vague","state":{"status":"blocked","reason":"on the vendor"},"gist":"Vague","priority":2,"added":{"due":["2026-12-30"]}}
2	outstanding	signing	{"id":2,"alias":"signing","state":{"status":"in_progress","holder":{"name":"Zoë","tree":"/srv/fleet","host":"laptop","origin":"4d211925cb3241af","since":"2026-12-29T11:34:20.386Z","lease":1800},"was_claimed":true},"gist":"Add request signing","estimate":5400,"priority":1,"kind":"feature","labels":["api","auth"]}
6	outstanding	\N	{"id":6,"state":{"status":"open"},"gist":"Due by a flag","priority":2,"added":{"due":["2099-02-01"]}}
\.
ALTER TABLE ONLY crumbfs.cells
    ADD CONSTRAINT cells_pkey PRIMARY KEY (scope, name, start);
ALTER TABLE ONLY crumbfs.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY crumbfs.claimants
    ADD CONSTRAINT claimants_pkey PRIMARY KEY (name, place);
ALTER TABLE ONLY crumbfs.commits
    ADD CONSTRAINT commits_id_key UNIQUE (id);
ALTER TABLE ONLY crumbfs.commits
    ADD CONSTRAINT commits_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY crumbfs.forks
    ADD CONSTRAINT forks_pkey PRIMARY KEY (scope, name);
ALTER TABLE ONLY crumbfs.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (task);
ALTER TABLE ONLY crumbfs.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (target, kind, source);
ALTER TABLE ONLY crumbfs.meta
    ADD CONSTRAINT meta_pkey PRIMARY KEY (name);
ALTER TABLE ONLY crumbfs.problems
    ADD CONSTRAINT problems_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crumbfs.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (number);
ALTER TABLE ONLY crumbfs.queue_totals
    ADD CONSTRAINT queue_totals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crumbfs.scratch
    ADD CONSTRAINT scratch_pkey PRIMARY KEY (folder, name);
ALTER TABLE ONLY crumbfs.session_claims
    ADD CONSTRAINT session_claims_pkey PRIMARY KEY (task);
ALTER TABLE ONLY crumbfs.sessions
    ADD CONSTRAINT sessions_id_key UNIQUE (id);
ALTER TABLE ONLY crumbfs.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (name);
ALTER TABLE ONLY crumbfs.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (name);
ALTER TABLE ONLY crumbfs.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (number);
CREATE INDEX changes_by_cell ON crumbfs.changes USING btree (scope, name, "position");
CREATE INDEX problems_by_path ON crumbfs.problems USING btree (path, id);
CREATE INDEX problems_by_task ON crumbfs.problems USING btree (task, id);
CREATE INDEX queue_by_deferral ON crumbfs.queue USING btree (deferred_until) WHERE (deferred_until IS NOT NULL);
CREATE INDEX queue_by_start ON crumbfs.queue USING btree (ready_from) WHERE ((ready_from > 0) AND (lease IS NULL));
CREATE INDEX queue_in_order ON crumbfs.queue USING btree (priority, is_unsequenced, sequence, number, ready_from) WHERE ((ready_from IS NOT NULL) AND (lease IS NULL));
CREATE INDEX queue_watched ON crumbfs.queue USING btree (number) WHERE (is_watched = 1);
CREATE INDEX sessions_by_liveness ON crumbfs.sessions USING btree (liveness);
CREATE INDEX tasks_by_alias ON crumbfs.tasks USING btree (alias) WHERE (alias IS NOT NULL);
CREATE INDEX tasks_by_stage ON crumbfs.tasks USING btree (stage, number);
