-- Jobs that have only the numbers of their user and group. The first is suspended across several changes.
INSERT INTO tres_table (id, type, name) VALUES (1, 'cpu', ''), (2, 'mem', ''), (4, 'node', '');
INSERT INTO `007_job_table` (job_db_inx, id_job, id_user, id_group, account, state, time_submit, time_start, time_end, time_suspended, tres_alloc) VALUES
(1, 3, 1003, 2002, 'bio1', 3, 1743400000, 1743415200, 1743588000, 20000, '1=7,2=1024,4=2'),
(2, 8, 1004, 2003, 'mech', 3, 1743400000, 1743415200, 1743501600, 0, '1=13,2=1024,4=1');
INSERT INTO `007_suspend_table` (job_db_inx, id_assoc, time_start, time_end) VALUES
(1, 0, 1743450000, 1743469000), (1, 0, 1743500000, 1743501000);
