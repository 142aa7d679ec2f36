# The editor
"Edit %s": 编辑 %s
"There is a flow %s already. Choose another name.": 已有名为 %s 的数据流，请换一个名称。
"Discarded.": 已丢弃。
"Discard": 丢弃
"Letters, digits, _ and -. It is part of the flow's trigger ids, and cannot be changed.": 可用文字、数字、_ 和 -。名称是触发器 ID 的一部分，之后不能修改。
"Open the editor": 打开编辑器
"You will own the flow, and it will run with your credentials. To keep flows in git instead, write them as files and publish them with `sluice apply`.": 你将成为该数据流的负责人，它会使用你的凭据运行。若想用 git 管理数据流，请写成文件并用 `sluice apply` 发布。
"Your unfinished drafts": 你未完成的草稿
"This deletes what you saved of %s while it had problems. Its last valid draft and its versions stay.": 这将删除 %s 尚有问题时保存的内容。最近一份有效草稿和各版本不受影响。
"Version %d is published": 已发布版本 %d
"Unsaved changes": 有未保存的修改
"Draft saved": 草稿已保存
"Not saved yet": 尚未保存
"Saved as unfinished: it has problems": 已存为未完成草稿：仍有问题
"Read-only: only its owner, %s, may edit it": 只读：只有负责人 %s 可以编辑
"Undo": 撤销
"Redo": 重做
"Trial…": 试运行…
"Publish…": 发布…
"Publish": 发布
"Publish %s": 发布 %s
"Mend the problems first. Your work is saved.": 请先修正问题。你的修改已保存。
"Your unsaved changes are back.": 已恢复未保存的修改。
"Types of node": 节点类型
"General": 通用
"Processing": 数据加工
"Integration": 数据集成
"Status check": 状态检查
"Shell": Shell
"Gate": 关卡
"SQL": SQL
"Transfer": 数据同步
"Check": 数据检查
"Dependency": 依赖
"Does no work: it joins branches, or lets them pass on a condition.": 不执行任务：用于汇合分支，或按条件放行。
"Drag a type onto the canvas, or onto a node to come after it. Drag from a node to another to connect them.": 把类型拖到画布上；拖到某个节点上则成为其下游。从一个节点拖到另一个节点即可连线。
"Canvas": 画布
"Form": 表单
"Drag a node here from the palette, or click one there.": 从节点面板拖一个节点到这里，或直接点击它。
"The YAML cannot be read. Mend it, or undo, to go on here.": YAML 无法解析。修正或撤销后才能在这里继续。
"Remove the edge": 删除连线
"Remove the node": 删除节点
"Remove %s": 删除 %s
"Try the draft": 试运行草稿
"A trial really runs the nodes, on their real connections. No other flow sees it, and it records no lineage.": 试运行会在真实连接上实际执行节点，但不会满足其他数据流的依赖，也不记录血缘。
"Leave it empty to run as of now.": 留空则按当前时间运行。
"Optional. Each slot up to it gets a trial, once the one before has succeeded.": 可选。截至该日期的每个周期各试运行一次，前一个成功后才开始下一个。
"Start the trial": 开始试运行
"From now on, new instances run this. It differs from what is published as follows.": 此后的新实例将运行这份内容。它与已发布版本的差异如下。
"The draft has been saved elsewhere": 草稿已在别处被保存
"Nothing has been overwritten. Lines with − are only in the saved draft, and lines with + only in yours. Whichever you choose, Undo brings the other back.": 没有任何内容被覆盖。带 − 的行只在已保存的草稿中，带 + 的行只在你的草稿中。无论怎样选择，都可以用“撤销”找回。
"Take the saved one": 采用已保存的
"Overwrite with mine": 用我的覆盖
"Keep both changes": 合并双方修改
"No difference.": 没有差异。
"%d problems": "%d 个问题"
"Line %d": 第 %d 行
"Cannot be published yet": 暂时不能发布
"No problems": 没有问题
"Recommended dependencies": 推荐依赖
"`%s` reads `%s`, and does not wait for `%s.%s`, which writes it.": "`%s` 读取 `%s`，但没有等待写入它的 `%s.%s`。"
"Add": 添加
"Flow settings": 数据流设置
"Stop waiting for %s": 不再等待 %s
"Add upstream…": 添加上游…
"Senders name this in their events.": 发送方在事件中填写此 ID。
"More options": 更多选项
"Choose a node to see its form.": 选择一个节点以查看其表单。
"Required": 必填
"Separate them with commas.": 用逗号分隔。
"There is none yet. An admin adds them in Settings.": 还没有连接。管理员可在“设置”中添加。
"Use a single value": 改为单个值
"Use the business time": 改为业务时间
"Use a range of bizdates": 改为业务日期范围

# Lineage
"Who writes a table, who reads it, and how fresh it is.": 查看一张表由谁写入、被谁读取，以及数据有多新。
"Search for a table": 搜索表
"Table": 表
"Newest bizdate": 最新业务日期
"Last written": 最近写入
"Last success": 最近成功
"Written by": 写入方
"Read by": 读取方
"Readers": 读取方数量
"(+%d yet to run)": （另有 %d 个尚未运行）
"No write is known.": 没有写入记录。
"no write known": 无写入记录
"up to %s": 更新至 %s
"No table has that in its name": 没有名称包含该内容的表
"No tables yet": 还没有表
"A table appears here when a published flow uses it: in its SQL, or in a node's `reads` and `writes`.": 已发布的数据流在 SQL 或节点的 `reads`、`writes` 中用到的表会出现在这里。
"Show all tables": 显示所有表
"Direction": 方向
"Distance": 层数
"Upstream": 上游
"Downstream": 下游
"Both ways": 双向
"1 step": 1 层
"%d steps": "%d 层"
"All steps": 全部
"There is more than fits. Choose fewer steps, or one direction.": 内容过多，未能全部显示。请减少层数或只看一个方向。
"Nothing that Sluice knows of. If an outside system loads it, add a trigger node with this table in its `writes`.": 没有已知的写入方。若由外部系统写入，请添加触发器节点并把该表填入 `writes`。
"Nothing reads it.": 没有读取方。
"no longer": 已不再使用
"None yet": 暂无
